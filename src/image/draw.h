#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "image/image.h"
#include "image/shapes.h"

namespace foveal::image {

struct LabelledBox {
  std::array<float, 4> box = {};  ///< x1, y1, x2, y2
  int class_id = 0;               ///< picks the colour, and stands in for a label that the font cannot show
  std::string_view label;
  float score = 0;
  const Mask* mask = nullptr;  ///< of the picture's size
  std::span<const Keypoint> keypoints;
  std::optional<RotatedBox> rotated;  ///< drawn in place of `box`
};

/// Draws masks, outlines, keypoints and captions in proportion to the picture. Earlier boxes get the better places and
/// lie on top.
void draw_boxes(Image& image, std::span<const LabelledBox> boxes);

/// Lists the captions alone in the top left corner, as many as fit.
void draw_labels(Image& image, std::span<const LabelledBox> labels);

}  // namespace foveal::image
