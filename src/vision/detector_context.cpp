#include <utility>

#include "vision/detection_graph.h"
#include "vision/detector_state.h"

namespace foveal::vision {
namespace {

float checked_fraction(const char* name, float value) {
  if (value >= 0 && value <= 1) return value;
  fail(ErrorKind::usage, "the {} threshold must be from 0 to 1, not {}", name, value);
}

void apply_settings(const DetectSettings& settings, const Detector& detector, ir::NmsSettings& nms) {
  const int most = settings.max_detections.value_or(detector.max_detections());
  if (most < 1 || most > detector.max_detections()) {
    fail(ErrorKind::usage, "a call can ask for 1 to {} detections, the limit that the detector was loaded with, not {}",
         detector.max_detections(), most);
  }
  for (const int id : settings.classes) {
    if (id < 0 || id >= std::ssize(detector.labels())) {
      fail(ErrorKind::usage, "there is no class {}; the model's are 0 to {}", id, detector.labels().size() - 1);
    }
  }
  nms.score_threshold = checked_fraction("confidence", settings.confidence);
  nms.iou_threshold = checked_fraction("IoU", settings.iou.value_or(detector.default_iou()));
  nms.max_detections = most;
  nms.classes = settings.classes;
}

}  // namespace

void check_settings(const DetectSettings& settings, const Detector& detector) {
  ir::NmsSettings nms;
  apply_settings(settings, detector, nms);
}

Detector::Lane::Lane(const runtime::Model& model)
    : call(model, kMasksOutput), results(static_cast<size_t>(model.outputs().front().shape.front())) {}

DetectorContext::DetectorContext(Detector detector)
    : detector_(std::move(detector)), lane_(detector_.state_->lanes.take()) {
  if (!lane_) lane_ = std::make_unique<Detector::Lane>(detector_.model());
  context().reset_transfers();
}

DetectorContext::~DetectorContext() {
  try {
    lane_->call.reset();
    detector_.state_->lanes.add(std::move(lane_));
  } catch (...) {
    lane_.reset();  // nobody is left to tell, and a failed lane is not worth keeping
  }
}

void DetectorContext::enqueue(std::span<const FrameView> frames, const DetectSettings& settings,
                              std::optional<void*> stream) {
  apply_settings(settings, detector_, context().call_data().nms);
  lane_->call.enqueue(frames, stream);
}

std::span<const FrameResult> DetectorContext::wait() {
  const std::span results(lane_->results.data(), lane_->call.wait());
  for (size_t frame = 0; frame < results.size(); ++frame) {
    read_result(lane_->call, frame, *detector_.state_->network, results[frame]);
  }
  return results;
}

runtime::Context& DetectorContext::context() { return lane_->call.context(); }

}  // namespace foveal::vision
