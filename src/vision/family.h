#pragma once

#include <string_view>

#include "ir/graph.h"

namespace foveal::vision {

/// The conventions of a detector's input and output. `yolov8` is also the layout of YOLO11.
enum class Family : uint8_t { yolov5, yolov8, yolox };

std::string_view name_of(Family family);
/// Throws a usage error that lists the names.
Family family_named(std::string_view name);

/// What a family's own framework does around the network.
struct Conventions {
  std::string_view name;
  ir::Fit fit = ir::Fit::letterbox;
  bool bgr = false;
  float pixel_divisor = 1;
  float iou = 0;
  bool anchors_last = false;  ///< whether the output is [N, row, anchors] instead of [N, anchors, row]
  bool objectness = false;    ///< whether a row has a score for any object between its box and its classes
  bool on_grid = false;       ///< whether boxes are offsets and logarithms in grid cells instead of pixels

  int64_t first_class() const { return objectness ? 5 : 4; }
};

const Conventions& conventions_of(Family family);

}  // namespace foveal::vision
