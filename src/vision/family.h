#pragma once

#include <string_view>

#include "import/import.h"

namespace foveal::vision {

/// The conventions of a detector's input and output. `yolov8` is also the layout of YOLO11.
enum class Family : uint8_t { yolov5, yolov8, yolox };

std::string_view name_of(Family family);
/// Throws a usage error that lists the names.
Family family_named(std::string_view name);

}  // namespace foveal::vision
