#include "base/types.h"

#include <array>

#include "base/error.h"

namespace foveal {

size_t size_of(DType dtype) {
  constexpr std::array<size_t, 7> kSizes = {4, 2, 8, 4, 1, 1, 1};
  return kSizes.at(static_cast<size_t>(dtype));
}

std::string_view name_of(DType dtype) {
  constexpr std::array<std::string_view, 7> kNames = {"float32", "float16", "int64", "int32", "int8", "uint8", "bool"};
  return kNames.at(static_cast<size_t>(dtype));
}

int64_t element_count(const Shape& shape) {
  constexpr int64_t kLimit = int64_t{1} << 40;
  int64_t product = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::model, "the shape {} has a negative extent", to_string(shape));
    if (extent > kLimit / product) fail(ErrorKind::model, "the shape {} is too large", to_string(shape));
    if (extent == 0) {
      empty = true;
    } else {
      product *= extent;
    }
  }
  return empty ? 0 : product;
}

Strides dense_strides(const Shape& shape) {
  Strides strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text.empty() ? "scalar" : text;
}

}  // namespace foveal
