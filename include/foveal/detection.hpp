#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "foveal/common.hpp"

namespace foveal {
inline namespace v1 {

/// x, y and the score that it is visible, which is 1 where the model gives none.
using Keypoint = foveal_keypoint;

/// A set of the frame's pixels, in COCO's run-length form.
struct Mask {
  int width = 0;
  int height = 0;
  /// Down each column from the left, how many pixels are outside the mask, how many inside, and so on in turn.
  std::vector<uint32_t> runs = {};

  /// Row by row, 1 inside and 0 outside.
  std::vector<uint8_t> pixels() const {
    const auto columns = static_cast<size_t>(width);
    const auto rows = static_cast<size_t>(height);
    std::vector<uint8_t> all(columns * rows);
    for (size_t i = 0, first = 0; i < runs.size(); first += runs[i++]) {
      for (size_t at = first; i % 2 == 1 && at < first + runs[i] && at < all.size(); ++at)
        all[at % rows * columns + at / rows] = 1;
    }
    return all;
  }
};

struct RotatedBox {
  std::array<float, 2> centre = {};
  std::array<float, 2> size = {};
  float angle = 0;                    ///< in radians, from the x axis to the width, clockwise on the picture
  std::array<float, 8> corners = {};  ///< x and y of each, in order around the box
};

/// All of it is in the frame's pixels.
struct Detection {
  int class_id = 0;
  std::string label;
  float score = 0;
  std::array<float, 4> box = {};  ///< x1, y1, x2, y2; for a rotated box, the upright one around it
  // Where the model has them.
  std::optional<Mask> mask = {};
  std::vector<Keypoint> keypoints = {};
  std::optional<RotatedBox> rotated = {};
};

namespace detail {

inline void set_details(Detection& found, const foveal_details& raw) {
  if (raw.mask_run_count > 0)
    found.mask = Mask{raw.mask_width, raw.mask_height, {raw.mask_runs, raw.mask_runs + raw.mask_run_count}};
  found.keypoints.assign(raw.keypoints, raw.keypoints + raw.keypoint_count);
  if (raw.rotated == 0) return;
  found.rotated = RotatedBox{{raw.centre[0], raw.centre[1]}, {raw.size[0], raw.size[1]}, raw.angle};
  std::copy_n(raw.corners, 8, found.rotated->corners.begin());
}

/// It points into `found`.
inline foveal_details details_of(const Detection& found) {
  foveal_details raw = FOVEAL_DETAILS_INIT;
  raw.keypoints = found.keypoints.data();
  raw.keypoint_count = found.keypoints.size();
  if (const auto& mask = found.mask) {
    raw.mask_runs = mask->runs.data();
    raw.mask_run_count = mask->runs.size();
    raw.mask_width = mask->width;
    raw.mask_height = mask->height;
  }
  if (const auto& box = found.rotated) {
    raw.rotated = 1;
    std::copy_n(box->centre.begin(), 2, raw.centre);
    std::copy_n(box->size.begin(), 2, raw.size);
    raw.angle = box->angle;
  }
  return raw;
}

}  // namespace detail

}  // namespace v1
}  // namespace foveal
