// Box arithmetic and the layout of Nms's output.
#pragma once

#include "ir/portable/scalar.h"

namespace foveal::portable {

/// Only this many of an image's best candidates enter suppression.
constexpr int kMaxCandidates = 30000;

struct Box {
  float x1, y1, x2, y2;
};

/// A rotated box as the normal distribution with its centre and its second moments.
struct Gaussian {
  float x, y, xx, yy, xy;
};

/// From the network's pixels to a frame's: subtract the padding, divide by the ratio, clip to the size.
struct BackMap {
  float pad_x, pad_y, ratio_x, ratio_y, width, height;
};

struct DetectionRow {
  Box box;
  float score, class_id, anchor;
};

struct DetectionsHeader {
  float count;
  float truncated;  ///< 1 where max_detections or kMaxCandidates left a box out
  float unused[5];
};

constexpr int kGaussianFloats = sizeof(Gaussian) / sizeof(float);
constexpr int kBackMapFloats = sizeof(BackMap) / sizeof(float);
constexpr int kDetectionFloats = sizeof(DetectionRow) / sizeof(float);

FOVEAL_PORTABLE bool is_finite(const Box& box) {
  return is_finite(box.x1) && is_finite(box.y1) && is_finite(box.x2) && is_finite(box.y2);
}

// For finite numbers. On x86 each is one instruction, where fmaxf is a call.
FOVEAL_PORTABLE float larger(float a, float b) { return a > b ? a : b; }
FOVEAL_PORTABLE float smaller(float a, float b) { return a < b ? a : b; }

FOVEAL_PORTABLE bool overlaps(const Box& a, const Box& b, float iou_threshold) {
  const float width = larger(smaller(a.x2, b.x2) - larger(a.x1, b.x1), 0.0F);
  const float height = larger(smaller(a.y2, b.y2) - larger(a.y1, b.y1), 0.0F);
  const float shared = width * height;
  const float total = (a.x2 - a.x1) * (a.y2 - a.y1) + (b.x2 - b.x1) * (b.y2 - b.y1) - shared;
  return shared > 0.0F && shared / total > iou_threshold;
}

/// By probabilistic IoU (Llerena et al., 2021), which is 1 minus the Hellinger distance. As in Ultralytics, reaching
/// the threshold is enough, and small terms keep a box without area from dividing by zero.
FOVEAL_PORTABLE bool overlaps(const Gaussian& a, const Gaussian& b, float iou_threshold) {
  constexpr float kTiny = 1e-7F;
  const Gaussian both = {a.x - b.x, a.y - b.y, a.xx + b.xx, a.yy + b.yy, a.xy + b.xy};
  const float spread = both.xx * both.yy - both.xy * both.xy;
  const float own_spreads = fmaxf(a.xx * a.yy - a.xy * a.xy, 0.0F) * fmaxf(b.xx * b.yy - b.xy * b.xy, 0.0F);
  const float apart = both.yy * both.x * both.x - 2.0F * both.xy * both.x * both.y + both.xx * both.y * both.y;
  const float bhattacharyya =
      0.25F * apart / (spread + kTiny) + 0.5F * logf(spread / (4.0F * sqrtf(own_spreads) + kTiny) + kTiny);
  return 1.0F - sqrtf(1.0F - expf(-maximum(bhattacharyya, kTiny)) + kTiny) >= iou_threshold;
}

FOVEAL_PORTABLE float to_frame(float position, float pad, float ratio, float size) {
  return fminf(fmaxf((position - pad) / ratio, 0.0F), size);
}

FOVEAL_PORTABLE Box to_frame(const Box& box, const BackMap& map) {
  return {to_frame(box.x1, map.pad_x, map.ratio_x, map.width), to_frame(box.y1, map.pad_y, map.ratio_y, map.height),
          to_frame(box.x2, map.pad_x, map.ratio_x, map.width), to_frame(box.y2, map.pad_y, map.ratio_y, map.height)};
}

}  // namespace foveal::portable
