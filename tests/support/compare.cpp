#include "support/compare.h"

#include <cmath>
#include <limits>

namespace foveal::test {
namespace {

/// How far an element is beyond its tolerance: positive where it fails.
double excess(const Tensor& actual, const Tensor& expected, int64_t index, Tolerance tolerance) {
  if (!is_real(expected.dtype())) return actual.integer_at(index) == expected.integer_at(index) ? 0 : 1;
  const double got = actual.real_at(index);
  const double wanted = expected.real_at(index);
  if (got == wanted || (std::isnan(got) && std::isnan(wanted))) return 0;
  if (!std::isfinite(got) || !std::isfinite(wanted)) return std::numeric_limits<double>::infinity();
  return std::abs(got - wanted) - (tolerance.absolute + tolerance.relative * std::abs(wanted));
}

std::string element(const Tensor& tensor, int64_t index) {
  if (is_real(tensor.dtype())) return fmt::format("{}", tensor.real_at(index));
  return fmt::format("{}", tensor.integer_at(index));
}

std::string position(int64_t index, const Shape& shape) {
  std::string text;
  for (const int64_t stride : dense_strides(shape)) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", index / stride);
    index %= stride;
  }
  return "[" + text + "]";
}

}  // namespace

std::optional<std::string> mismatch(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("got {} {}, expected {} {}", name_of(actual.dtype()), to_string(actual.shape()),
                       name_of(expected.dtype()), to_string(expected.shape()));
  }
  int64_t count = 0;
  int64_t first = 0;
  int64_t worst = 0;
  double largest = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double beyond = excess(actual, expected, i, tolerance);
    if (beyond <= 0) continue;
    if (count++ == 0) first = i;
    if (beyond > largest) {
      largest = beyond;
      worst = i;
    }
  }
  if (count == 0) return std::nullopt;
  return fmt::format("{} of {} elements differ by more than {:.2g} + {:.2g} |x|, from {} on; at {} got {}, expected {}",
                     count, to_string(expected.shape()), tolerance.absolute, tolerance.relative,
                     position(first, expected.shape()), position(worst, expected.shape()), element(actual, worst),
                     element(expected, worst));
}

}  // namespace foveal::test
