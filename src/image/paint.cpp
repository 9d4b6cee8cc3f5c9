#include "image/paint.h"

#include <algorithm>
#include <cmath>

namespace foveal::image {
namespace {

/// `coverage` is from 0 to 256.
void blend_in(uint8_t* pixel, Colour colour, int coverage) {
  for (size_t c = 0; c < 3; ++c)
    pixel[c] = static_cast<uint8_t>((colour[c] * coverage + pixel[c] * (256 - coverage)) >> 8);
}

/// The pixel at `position`, within [0, extent].
int pixel_within(double position, int extent) { return static_cast<int>(std::clamp<double>(position, 0, extent)); }

}  // namespace

void paint_line(Image& image, std::array<float, 2> from, std::array<float, 2> to, float thickness, Colour colour) {
  const double dx = double{to[0]} - from[0];
  const double dy = double{to[1]} - from[1];
  if (!std::isfinite(dx) || !std::isfinite(dy)) return;
  const double reach = thickness / 2 + 0.5;
  const double squared = std::max(dx * dx + dy * dy, 1e-12);
  const int bottom = pixel_within(std::max(from[1], to[1]) + reach + 1, image.height());
  for (int y = pixel_within(std::min(from[1], to[1]) - reach, image.height()); y < bottom; ++y) {
    // Only the part of the line that is within reach of this row.
    const double down = y + 0.5 - from[1];
    const auto x_at = [&](double offset, double level) {
      return from[0] + dx * (dy == 0 ? level : std::clamp((down + offset) / dy, 0.0, 1.0));
    };
    const int right = pixel_within(std::max(x_at(-reach, 0), x_at(reach, 1)) + reach + 1, image.width());
    for (int x = pixel_within(std::min(x_at(-reach, 0), x_at(reach, 1)) - reach, image.width()); x < right; ++x) {
      const double across = x + 0.5 - from[0];
      const double along = std::clamp((across * dx + down * dy) / squared, 0.0, 1.0);
      const double distance = std::hypot(across - along * dx, down - along * dy);
      blend_in(image.pixel(x, y), colour, static_cast<int>(256 * std::clamp(reach - distance, 0.0, 1.0)));
    }
  }
}

void paint_mask(Image& image, const Mask& mask, Colour colour) {
  constexpr int kCoverage = 120;
  const int64_t all = int64_t{image.width()} * image.height();
  int64_t first = 0;
  for (size_t i = 0; i < mask.runs.size() && first < all; first += mask.runs[i++]) {
    if (i % 2 == 0) continue;
    auto x = static_cast<int>(first / image.height());
    auto y = static_cast<int>(first % image.height());
    for (int64_t left = std::min<int64_t>(mask.runs[i], all - first); left > 0; --left) {
      blend_in(image.pixel(x, y), colour, kCoverage);
      if (++y == image.height()) std::tie(x, y) = std::pair(x + 1, 0);
    }
  }
}

void paint_keypoints(Image& image, std::span<const Keypoint> points, float thickness, Colour colour) {
  constexpr size_t kCocoPoints = 17;
  // The face, the arms, the trunk and the legs.
  constexpr auto kLimbs = std::to_array<std::array<size_t, 2>>({{0, 1},
                                                                {0, 2},
                                                                {1, 3},
                                                                {2, 4},
                                                                {5, 7},
                                                                {7, 9},
                                                                {6, 8},
                                                                {8, 10},
                                                                {5, 6},
                                                                {5, 11},
                                                                {6, 12},
                                                                {11, 12},
                                                                {11, 13},
                                                                {13, 15},
                                                                {12, 14},
                                                                {14, 16}});
  const auto join = [&](const Keypoint& a, const Keypoint& b, float width, Colour paint) {
    if (a.is_visible() && b.is_visible()) paint_line(image, {a.x, a.y}, {b.x, b.y}, width, paint);
  };
  for (size_t i = 0; points.size() == kCocoPoints && i < kLimbs.size(); ++i) {
    join(points[kLimbs[i][0]], points[kLimbs[i][1]], thickness, colour);
  }
  for (const Keypoint& point : points) {
    join(point, point, 3.5F * thickness, {255, 255, 255});
    join(point, point, 2.5F * thickness, colour);
  }
}

}  // namespace foveal::image
