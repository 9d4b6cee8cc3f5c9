// What a detector may give besides a box, in the pixels of its frame.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace foveal::image {

struct Keypoint {
  float x = 0;
  float y = 0;
  float score = 0;  ///< that it is visible; 1 where the model gives none

  bool is_visible() const { return score >= 0.5F; }
};

struct RotatedBox {
  float centre_x = 0;
  float centre_y = 0;
  float width = 0;
  float height = 0;
  float angle = 0;  ///< in radians, from the x axis to the width, clockwise on the picture

  /// In order around the box, each as x and y. They may lie outside the frame.
  std::array<std::array<float, 2>, 4> corners() const;
};

/// A set of a frame's pixels, in COCO's run-length form.
struct Mask {
  int width = 0;
  int height = 0;
  /// Down each column from the left, how many pixels are outside the mask, how many inside, and so on in turn.
  std::vector<uint32_t> runs;

  int64_t area() const;
  /// The runs as the text that COCO's tools read.
  std::string counts() const;
};

}  // namespace foveal::image
