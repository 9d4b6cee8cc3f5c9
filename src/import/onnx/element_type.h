#pragma once

#include <optional>
#include <string>

#include "base/types.h"

namespace foveal::importer::onnx {

/// The values of TensorProto.DataType that can be read.
enum class ElementType : int64_t {
  f32 = 1,
  u8 = 2,
  i8 = 3,
  i32 = 6,
  i64 = 7,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  bf16 = 16,
};

/// The same type, where foveal has it.
std::optional<DType> exact_type(ElementType type);
/// The type that stands for it inside a graph: FP32 for every real. Throws a model error for the others.
DType working_type(ElementType type);
std::string name_of(ElementType type);

}  // namespace foveal::importer::onnx
