// What Detector and DetectorContext share, and no one else sees.
#pragma once

#include "runtime/spares.h"
#include "vision/detector.h"
#include "vision/head.h"

namespace foveal::vision {

/// What loading finds out about a detector's network.
struct Network {
  Head head;
  Shape input;
  std::vector<std::string> labels;
};

/// All that a call needs, made once and used again so that a call allocates nothing.
struct Detector::Lane {
  explicit Lane(const runtime::Model& model);

  std::shared_ptr<void> rows;  ///< ir::Nms's output, in pinned memory; it outlives the call that `context` waits for
  runtime::Context context;
  std::vector<FrameView> frames;
  std::vector<FrameResult> results;
  bool in_flight = false;
};

struct Detector::State {
  std::shared_ptr<const Network> network;
  int max_detections = 0;
  runtime::Model model;
  runtime::Spares<Lane> lanes;
};

}  // namespace foveal::vision
