#include "vision/family.h"

namespace foveal::vision {
namespace {

using ir::Fit;

/// In the order of Family.
constexpr std::array<Conventions, 3> kFamilies = {{
    {.name = "yolov5", .fit = Fit::letterbox_fractional, .pixel_divisor = 255, .iou = 0.45F, .objectness = true},
    {.name = "yolov8", .fit = Fit::letterbox, .pixel_divisor = 255, .iou = 0.7F, .anchors_last = true},
    {.name = "yolox", .fit = Fit::top_left, .bgr = true, .iou = 0.45F, .objectness = true, .on_grid = true},
}};

}  // namespace

const Conventions& conventions_of(Family family) { return kFamilies.at(static_cast<size_t>(family)); }

std::string_view name_of(Family family) { return conventions_of(family).name; }

Family family_named(std::string_view name) {
  if (name == "yolo11") return Family::yolov8;
  for (size_t i = 0; i < kFamilies.size(); ++i) {
    if (kFamilies[i].name == name) return static_cast<Family>(i);
  }
  fail(ErrorKind::usage, "there is no family '{}'; choose yolov5, yolov8, yolo11 or yolox", name);
}

}  // namespace foveal::vision
