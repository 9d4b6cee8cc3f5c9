#include "import/onnx/element_type.h"

#include <array>

#include "base/error.h"

namespace foveal::importer::onnx {

std::optional<DType> exact_type(ElementType type) {
  switch (type) {
    case ElementType::f32: return DType::f32;
    case ElementType::f16: return DType::f16;
    case ElementType::i64: return DType::i64;
    case ElementType::i32: return DType::i32;
    case ElementType::i8: return DType::i8;
    case ElementType::u8: return DType::u8;
    case ElementType::boolean: return DType::boolean;
    default: return std::nullopt;
  }
}

DType working_type(ElementType type) {
  if (type == ElementType::f16 || type == ElementType::f64 || type == ElementType::bf16) return DType::f32;
  if (const auto exact = exact_type(type)) return *exact;
  fail(ErrorKind::model, "the element type {} is not supported", name_of(type));
}

std::string name_of(ElementType type) {
  constexpr std::array kNames = {
      "undefined", "float32",    "uint8",      "int8",         "uint16",         "int16",      "int32",
      "int64",     "string",     "bool",       "float16",      "float64",        "uint32",     "uint64",
      "complex64", "complex128", "bfloat16",   "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
      "uint4",     "int4",       "float4e2m1", "float8e8m0",   "uint2",          "int2"};
  const auto number = static_cast<size_t>(type);
  return number < kNames.size() ? kNames[number] : fmt::format("number {}", static_cast<int64_t>(type));
}

}  // namespace foveal::importer::onnx
