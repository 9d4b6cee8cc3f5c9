// The work follows a mask's outline, not its area or the frame's: only the places where a column changes are visited.
#include "vision/mask_runs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace foveal::vision {
namespace {

/// Calls `visit(column, row)` for each bit that differs from the one above it, row by row. Outside, all are 0.
template <class Visit>
void for_each_edge(const uint32_t* words, const portable::MaskRegion& region, const Visit& visit) {
  const auto word = [&](int64_t row, int place) {
    return row >= 0 && row < region.y.count ? words[row * region.pitch() + place] : 0;
  };
  for (int row = 0; row <= region.y.count; ++row) {
    for (int place = 0; place < region.pitch(); ++place) {
      for (uint32_t changes = word(row, place) ^ word(row - 1, place); changes != 0; changes &= changes - 1) {
        visit(static_cast<size_t>(place) * portable::kMaskWordBits + static_cast<size_t>(std::countr_zero(changes)),
              row);
      }
    }
  }
}

/// The first of the frame's pixels whose centre lies at or after the network's pixel `position`.
int64_t first_pixel_from(int position, double pad, double ratio, double size) {
  constexpr double kRatioError = 1.2e-7;  // of its FP32, which must not decide a centre that lies on the line
  return static_cast<int64_t>(std::clamp(std::ceil((position - pad) / ratio * (1 - kRatioError) - 0.5), 0.0, size));
}

}  // namespace

std::optional<image::Mask> mask_in_frame(const uint32_t* words, const portable::MaskRegion& region,
                                         const portable::BackMap& back) {
  // The frame's rows at which each column changes, sorted by counting.
  std::vector<size_t> ends(static_cast<size_t>(region.pitch()) * portable::kMaskWordBits + 1);
  for_each_edge(words, region, [&](size_t column, int /*row*/) { ++ends[column + 1]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  if (ends.back() == 0) return std::nullopt;
  std::vector<int64_t> edges(ends.back());
  for_each_edge(words, region, [&](size_t column, int row) {
    edges[ends[column]++] = first_pixel_from(region.y.first + row, back.pad_y, back.ratio_y, back.height);
  });

  image::Mask mask{static_cast<int>(back.width), static_cast<int>(back.height)};
  int64_t covered = 0;
  const auto change_at = [&](int64_t pixel) {
    if (pixel == covered && !mask.runs.empty()) {  // two changes in one place are none
      covered -= mask.runs.back();
      return mask.runs.pop_back();
    }
    mask.runs.push_back(static_cast<uint32_t>(pixel - std::exchange(covered, pixel)));
  };
  const auto first_x = [&](int column) {
    return first_pixel_from(region.x.first + column, back.pad_x, back.ratio_x, back.width);
  };
  for (int column = 0; column < region.x.count; ++column) {
    const auto place = static_cast<size_t>(column);
    for (int64_t x = first_x(column), end = first_x(column + 1); x < end; ++x) {
      for (size_t i = place == 0 ? 0 : ends[place - 1]; i < ends[place]; ++i) change_at(x * mask.height + edges[i]);
    }
  }
  if (const int64_t all = int64_t{mask.width} * mask.height; covered < all) change_at(all);
  return mask;
}

}  // namespace foveal::vision
