#pragma once

#include <optional>
#include <string>

#include "base/tensor.h"

namespace foveal::test {

/// Reals may differ by `absolute` + `relative` * |expected|. Integers, infinities and NaN must always agree.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Nothing where the tensors agree, or else how many elements differ, and the worst of them.
std::optional<std::string> mismatch(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {});

}  // namespace foveal::test
