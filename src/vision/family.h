#pragma once

#include <optional>
#include <string_view>

#include "ir/graph.h"

namespace foveal::vision {

/// The conventions of a detector's input and output. `yolov8` is also the layout of YOLO11, and `end2end` is that of
/// YOLOv10 and YOLO26.
enum class Family : uint8_t { yolov5, yolov8, yolox, end2end, rtdetr, detr };

/// What a detector gives with each box: nothing, a mask, keypoints, or an angle.
enum class Task : uint8_t { detect, segment, pose, obb };

std::string_view name_of(Family family);
/// As Ultralytics' metadata has it.
std::string_view name_of(Task task);
/// As `--family` takes it: "yolov8-seg".
std::string name_of(Family family, Task task);

/// These read the two parts of such a name, and throw a usage error that lists the names.
Family family_named(std::string_view name);
std::optional<Task> task_named(std::string_view name);

/// What a family's own framework does around the network.
struct Conventions {
  std::string_view name;
  ir::Resample input;
  std::optional<float> iou;  ///< absent where the network leaves nothing to suppress
  bool has_tasks = false;    ///< whether its rows may have more than boxes
};

const Conventions& conventions_of(Family family);

}  // namespace foveal::vision
