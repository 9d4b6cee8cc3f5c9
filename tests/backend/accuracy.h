// How far a correct kernel may be from the evaluator, which sums in double precision.
#pragma once

#include <cmath>

#include "support/compare.h"

namespace foveal::test {

/// The largest relative error of one rounding.
constexpr double kFloatRounding = 0x1p-24;
constexpr double kHalfRounding = 0x1p-11;

/// A tolerance for each precision that a plan may have.
struct Accuracy {
  Tolerance fp32;
  Tolerance fp16 = fp32;
};

constexpr Accuracy kExact = {};

/// For element-wise arithmetic. The absolute part lets a device flush subnormal numbers.
constexpr Accuracy roundings(double count) { return {{0x1p-126, count * kFloatRounding}}; }

/// The same, where a result may cancel to nothing from intermediate values as large as `magnitude`.
constexpr Accuracy roundings(double count, double magnitude) {
  return {{count * kFloatRounding * magnitude, count * kFloatRounding}};
}

/// For sums whose results have a deviation of about 1, through `layers` convolutions with `terms` terms in all.
///
/// A rounding's relative error has a deviation of at most u / sqrt(3), and independent errors add as squares. An FP32
/// sum rounds once per term. FP16 adds three roundings per layer: input, weight and output. Eight deviations are
/// allowed. One lost term of thousands, about 1 / sqrt(terms), is still several times larger.
inline Accuracy sums(int64_t terms, int layers = 0) {
  // The transforms of Winograd's F(4x4, 3x3) magnify an error about 20 times, and it sums a ninth of the terms.
  const double gain = layers > 0 ? 20.0 / 3 : 1;
  const double fp32 = 8 * gain * kFloatRounding * std::sqrt(static_cast<double>(terms + 8) / 3);
  const double fp16 = fp32 + 8 * kHalfRounding * std::sqrt(layers);
  return {{fp32, fp32}, {fp16, fp16}};
}

}  // namespace foveal::test
