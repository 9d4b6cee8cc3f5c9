#include "vision/family.h"

namespace foveal::vision {
namespace {

using ir::Fit;

constexpr ir::Resample in_fractions(Fit fit) { return {.fit = fit, .deviation = {255, 255, 255}}; }

constexpr ir::Resample kDetrInput = {.fit = Fit::stretch,
                                     .mean = {0.485F * 255, 0.456F * 255, 0.406F * 255},
                                     .deviation = {0.229F * 255, 0.224F * 255, 0.225F * 255}};

/// In the order of Family.
constexpr std::array<Conventions, 6> kFamilies = {{
    {.name = "yolov5", .input = in_fractions(Fit::letterbox_fractional), .iou = 0.45F},
    {.name = "yolov8", .input = in_fractions(Fit::letterbox), .iou = 0.7F, .has_tasks = true},
    {.name = "yolox", .input = {.fit = Fit::top_left, .bgr = true}, .iou = 0.45F},
    {.name = "end2end", .input = in_fractions(Fit::letterbox), .has_tasks = true},
    {.name = "rtdetr", .input = in_fractions(Fit::stretch)},
    {.name = "detr", .input = kDetrInput},
}};

/// In the order of Task.
constexpr std::array<std::string_view, 4> kTaskNames = {"detect", "segment", "pose", "obb"};
constexpr std::array<std::string_view, 4> kTaskEndings = {"", "-seg", "-pose", "-obb"};

}  // namespace

const Conventions& conventions_of(Family family) { return kFamilies.at(static_cast<size_t>(family)); }

std::string_view name_of(Family family) { return conventions_of(family).name; }
std::string_view name_of(Task task) { return kTaskNames.at(static_cast<size_t>(task)); }

std::string name_of(Family family, Task task) {
  return fmt::format("{}{}", name_of(family), kTaskEndings.at(static_cast<size_t>(task)));
}

std::optional<Task> task_named(std::string_view name) {
  for (size_t i = 1; i < kTaskEndings.size(); ++i) {
    if (name.ends_with(kTaskEndings[i])) return static_cast<Task>(i);
  }
  return std::nullopt;
}

Family family_named(std::string_view name) {
  const bool has_task = task_named(name).has_value();
  std::string_view stem = has_task ? name.substr(0, name.rfind('-')) : name;
  if (stem == "yolo11") stem = "yolov8";
  if (stem == "yolov10" || stem == "yolo26") stem = "end2end";
  for (size_t i = 0; i < kFamilies.size(); ++i) {
    if (kFamilies[i].name == stem && (kFamilies[i].has_tasks || !has_task)) return static_cast<Family>(i);
  }
  fail(ErrorKind::usage,
       "there is no family '{}'; choose yolov5, yolov8 (or yolo11), end2end (or yolov10 or yolo26), yolox, rtdetr or "
       "detr; yolov8 and end2end may end in -seg, -pose or -obb",
       name);
}

}  // namespace foveal::vision
