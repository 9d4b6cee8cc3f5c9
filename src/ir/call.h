#pragma once

#include <span>
#include <vector>

#include "base/frame.h"
#include "ir/graph.h"
#include "ir/portable/boxes.h"
#include "ir/portable/resample.h"

namespace foveal::ir {

struct NmsSettings {
  float score_threshold = 0.25F;  ///< a candidate's score is strictly above this
  float iou_threshold = 0.7F;     ///< a box falls to a better one that it overlaps by strictly more
  int max_detections = 300;       ///< at most the Nms's capacity
  std::vector<int> classes;       ///< the classes to keep; empty keeps all
};

/// What a call brings besides tensors. None of it is part of a plan, so changing it compiles nothing.
struct CallData {
  std::span<const FrameView> frames;  ///< at most the Resample's batch
  NmsSettings nms;
};

/// Where `frame` goes in a `width` x `height` input, and how its boxes come back. A cropped one juts out.
portable::FittedFrame fit_frame(const FrameView& frame, Fit fit, int width, int height, double crop_ratio = 1);
/// The same for the frame in `slot` of a Resample's batch. The last frame fills the spare slots; none gives a blank.
portable::FittedFrame fit_slot(std::span<const FrameView> frames, size_t slot, const Resample& resample, int width,
                               int height);
portable::Normalisation normalisation_of(const Resample& resample);

}  // namespace foveal::ir
