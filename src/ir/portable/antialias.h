// Resizing of bytes with a filter that widens as the picture shrinks, bit for bit as Pillow's BILINEAR and BICUBIC:
// first along the rows, then along the columns, with weights in fixed point and bytes after each pass.
#pragma once

#include "ir/portable/frame.h"

namespace foveal::portable {

constexpr int kWeightBits = 22;
/// What a sum of weighted levels starts from, so that it is rounded.
constexpr int kHalfLevel = 1 << (kWeightBits - 1);

/// The source positions along one axis that make a fitted position.
struct Footprint {
  double centre;
  double narrowing;  ///< from source pixels to the filter's own unit
  double total;      ///< of the filter over the positions
  int first, count;
};

/// A triangle, or Keys' cubic with a = -0.5.
FOVEAL_PORTABLE double filter_at(const Footprint& footprint, int position, bool cubic) {
  const double offset = (position - footprint.centre + 0.5) * footprint.narrowing;
  const double x = offset < 0 ? -offset : offset;
  if (!cubic) return x < 1 ? 1 - x : 0;
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

/// Of position `fitted` among `fitted_size`, on an axis that has `size` pixels in the frame.
FOVEAL_PORTABLE Footprint footprint_of(int fitted, int fitted_size, int size, bool cubic) {
  const double step = static_cast<double>(size) / fitted_size;
  const double width = step > 1 ? step : 1;
  const double reach = cubic ? 2 * width : width;
  Footprint footprint = {(fitted + 0.5) * step, 1 / width, 0, 0, 0};
  const double nearest = footprint.centre - reach + 0.5;
  const double farthest = footprint.centre + reach + 0.5;
  footprint.first = nearest > 0 ? static_cast<int>(nearest) : 0;
  footprint.count = (farthest < size ? static_cast<int>(farthest) : size) - footprint.first;
  for (int i = 0; i < footprint.count; ++i) footprint.total += filter_at(footprint, footprint.first + i, cubic);
  return footprint;
}

/// Of the footprint's `tap`-th position.
FOVEAL_PORTABLE int weight_of(const Footprint& footprint, int tap, bool cubic) {
  const double share = filter_at(footprint, footprint.first + tap, cubic) / footprint.total;
  return static_cast<int>(share * (1 << kWeightBits) + (share < 0 ? -0.5 : 0.5));
}

/// The pixels of a footprint, weighed and added.
struct WeightedSum {
  Rgb sum = {kHalfLevel, kHalfLevel, kHalfLevel};
};

FOVEAL_PORTABLE void add(WeightedSum& to, const Rgb& pixel, int weight) {
  to.sum = {to.sum.red + pixel.red * weight, to.sum.green + pixel.green * weight, to.sum.blue + pixel.blue * weight};
}

FOVEAL_PORTABLE int level_of(int sum) { return sum < 0 ? 0 : (sum >> kWeightBits < 255 ? sum >> kWeightBits : 255); }

FOVEAL_PORTABLE Rgb pixel_of(const WeightedSum& total) {
  return {level_of(total.sum.red), level_of(total.sum.green), level_of(total.sum.blue)};
}

}  // namespace foveal::portable
