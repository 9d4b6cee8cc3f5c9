// What Detector and DetectorContext share, and no one else sees.
#pragma once

#include "runtime/spares.h"
#include "vision/detector.h"
#include "vision/frame_call.h"
#include "vision/head.h"

namespace foveal::vision {

/// What loading finds out about a detector's network.
struct Network {
  Head head;
  Task task = Task::detect;  ///< of the plan, which may leave out what the head has
  Shape input;
  Shape prototypes;
  std::vector<std::string> labels;
};

struct Detector::Lane {
  explicit Lane(const runtime::Model& model);

  FrameCall call;
  std::vector<FrameResult> results;
};

/// Reads what a call that has ended found in one of its frames.
void read_result(FrameCall& call, size_t frame, const Network& network, FrameResult& result);

struct Detector::State {
  std::shared_ptr<const Network> network;
  int max_detections = 0;
  runtime::Model model;
  runtime::Spares<Lane> lanes;
};

}  // namespace foveal::vision
