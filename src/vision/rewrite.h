#pragma once

#include "import/import.h"

namespace foveal::vision {

/// The importer::Rewrite that a detector's file is opened with. It cuts off the tail of Ultralytics' `nms=True`, whose
/// shapes depend on the data, and gives DETR a mask that hides nothing and a usual size. Other models stay as they are.
void fit_for_detection(importer::onnx::Model& model);

/// What it notes in the metadata of a tail that it cut off.
constexpr const char* kCornersEntry = "foveal.corners";     ///< the boxes are corners already
constexpr const char* kAnyClassEntry = "foveal.any_class";  ///< boxes suppressed those of other classes too
constexpr const char* kIouEntry = "foveal.iou";

}  // namespace foveal::vision
