// The arithmetic of Masks, and the layout of its output.
#pragma once

#include "ir/portable/boxes.h"

namespace foveal::portable {

constexpr int kMaskWordBits = 32;

/// The network's pixels and the prototypes' cells along one axis. There are no more cells than pixels.
struct MaskAxis {
  int pixels, cells;
};

/// What a box covers along one axis.
struct MaskSpan {
  int first_cell, end_cell;  ///< the cells at or after the box's start and before its end; the others count as 0
  int first, count;          ///< the pixels that those cells can reach
};

/// A mask is stored as `y.count` rows of `pitch()` words. The lowest bit of a row's first word is pixel `x.first`.
struct MaskRegion {
  MaskSpan x, y;

  FOVEAL_PORTABLE int pitch() const { return (x.count + kMaskWordBits - 1) / kMaskWordBits; }
  FOVEAL_PORTABLE int words() const { return pitch() * y.count; }
};

FOVEAL_PORTABLE int cell_from(float position, const MaskAxis& axis) {
  const auto cells = static_cast<float>(axis.cells);
  return static_cast<int>(fminf(fmaxf(ceilf(position * (cells / static_cast<float>(axis.pixels))), 0.0F), cells));
}

FOVEAL_PORTABLE MaskSpan mask_span(float start, float end, const MaskAxis& axis) {
  const int first_cell = cell_from(start, axis);
  const int end_cell = cell_from(end, axis);
  if (end_cell <= first_cell) return {0, 0, 0, 0};
  const long long first = first_cell > 0 ? (first_cell - 1LL) * axis.pixels / axis.cells : 0;
  const long long beyond = end_cell < axis.cells ? (end_cell + 1LL) * axis.pixels / axis.cells : axis.pixels;
  return {first_cell, end_cell, static_cast<int>(first), static_cast<int>(beyond - first)};
}

FOVEAL_PORTABLE MaskRegion mask_region(const Box& box, const MaskAxis& x, const MaskAxis& y) {
  return {mask_span(box.x1, box.x2, x), mask_span(box.y1, box.y2, y)};
}

/// The two cells that a pixel lies between, as PyTorch's bilinear interpolation takes them.
struct MaskTaps {
  int before, after;
  float weight;  ///< of `after`
};

FOVEAL_PORTABLE MaskTaps mask_taps(int pixel, const MaskAxis& axis) {
  const float scale = static_cast<float>(axis.cells) / static_cast<float>(axis.pixels);
  const float position = fmaxf(fmaf(static_cast<float>(pixel) + 0.5F, scale, -0.5F), 0.0F);
  const auto before = static_cast<int>(position);
  return {before, before + 1 < axis.cells ? before + 1 : before, position - static_cast<float>(before)};
}

FOVEAL_PORTABLE float blend(float before, float after, float weight) {
  return before * (1.0F - weight) + after * weight;
}

}  // namespace foveal::portable
