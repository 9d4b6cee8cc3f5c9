#pragma once

#include "ir/portable/masks.h"
#include "vision/head.h"
#include "vision/input.h"

namespace foveal::vision {

/// The outputs of a detector's plan, in their order. A plan has as many as its task needs.
enum DetectorOutput : size_t {
  kRowsOutput,     ///< ir::Nms's
  kDetailsOutput,  ///< float32 [N, capacity, fields]: for each row its keypoints, image::RotatedBox or MaskDetails
  kMasksOutput,    ///< ir::Masks'
};

/// What reading a mask's bits takes.
struct MaskDetails {
  portable::Box box;  ///< in the network's pixels
  portable::BackMap back;
};

struct DetectionPlan {
  InputOptions input;
  int64_t capacity = 0;
  bool multi_label = false;
  bool boxes_only = false;
};

/// Turns a network into a graph from the call's frames to the outputs above.
void add_detection(ir::Graph& graph, const Head& head, const DetectionPlan& plan);

}  // namespace foveal::vision
