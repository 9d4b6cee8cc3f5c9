#include <algorithm>
#include <utility>

#include "ir/frame_layout.h"
#include "runtime/compiled.h"
#include "vision/detection_graph.h"
#include "vision/detector_state.h"

namespace foveal::vision {
namespace {

/// Positions within a row are computed in 32 bits, and along either side in FP32.
constexpr int kLongestSide = 1 << 20;

void check_frame(const FrameView& frame, const Detector& detector) {
  if (frame.data == nullptr) fail(ErrorKind::usage, "a frame has no pixels");
  if (std::min(frame.width, frame.height) < 1 || std::max(frame.width, frame.height) > kLongestSide) {
    fail(ErrorKind::usage, "a frame cannot be {}x{}: each side is from 1 to {}", frame.width, frame.height,
         kLongestSide);
  }
  const int64_t row = ir::row_bytes(frame);
  if (frame.pitch < row)
    fail(ErrorKind::usage, "a frame's pitch is {}, less than the {} bytes of a row", frame.pitch, row);
  if (frame.memory == Memory::device && detector.model().backend().device() == "cpu") {
    fail(ErrorKind::usage, "a frame is in GPU memory, but the detector runs on the CPU");
  }
}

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

void read_rows(const portable::DetectionRow* rows, const Detector& detector, FrameResult& result) {
  portable::DetectionsHeader header;
  std::memcpy(&header, rows, sizeof header);
  result.truncated = header.truncated != 0;
  result.detections.clear();
  for (const auto& [box, score, class_id, anchor] : std::span(rows + 1, static_cast<size_t>(header.count))) {
    const std::string& label = detector.labels().at(static_cast<size_t>(class_id));
    result.detections.push_back({static_cast<int>(class_id), label, score, {box.x1, box.y1, box.x2, box.y2}});
  }
}

}  // namespace

void check_settings(const DetectSettings& settings, const Detector& detector) {
  ir::NmsSettings nms;
  apply_settings(settings, detector, nms);
}

Detector::Lane::Lane(const runtime::Model& model) : context(model) {
  const TensorInfo& output = model.outputs().front();
  rows = model.backend().allocate(static_cast<size_t>(element_count(output.shape)) * sizeof(float), Memory::pinned);
  context.bind(kDetectionsOutput, {rows.get(), output.dtype, output.shape, Memory::pinned});
  results.resize(static_cast<size_t>(output.shape.front()));

  // A backend sizes its room for uploads by the frames that it meets, so it meets those of a usual camera now.
  constexpr int kWidth = 1920;
  constexpr int kHeight = 1080;
  constexpr size_t kMostFrames = 8;  // a larger batch may never hold so many from the host, and grows when it does
  Tensor black(DType::u8, {kHeight, kWidth, 3});
  const std::vector<FrameView> blank(std::min(results.size(), kMostFrames),
                                     {black.as<uint8_t>().data(), kWidth, kHeight, int64_t{kWidth} * 3});
  context.call_data() = {.frames = blank, .nms = {.max_detections = 1}};
  runtime::warm_up([&] { context.run(); });
  context.call_data().frames = {};
}

DetectorContext::DetectorContext(Detector detector)
    : detector_(std::move(detector)), lane_(detector_.state_->lanes.take()) {
  if (!lane_) lane_ = std::make_unique<Detector::Lane>(detector_.model());
  lane_->context.reset_transfers();
}

DetectorContext::~DetectorContext() {
  try {
    lane_->context.wait();
    lane_->frames.clear();
    lane_->context.call_data().frames = {};
    lane_->in_flight = false;
    detector_.state_->lanes.add(std::move(lane_));
  } catch (...) {
    lane_.reset();  // nobody is left to tell, and a failed lane is not worth keeping
  }
}

void DetectorContext::enqueue(std::span<const FrameView> frames, const DetectSettings& settings,
                              std::optional<void*> stream) {
  if (lane_->in_flight) fail(ErrorKind::usage, "a call is in flight; wait for it, or use a second context");
  if (frames.empty() || std::ssize(frames) > detector_.batch()) {
    fail(ErrorKind::usage, "a call takes 1 to {} frames, the batch that the detector was loaded with, not {}",
         detector_.batch(), frames.size());
  }
  for (const FrameView& frame : frames) check_frame(frame, detector_);
  ir::CallData& call = lane_->context.call_data();
  apply_settings(settings, detector_, call.nms);
  lane_->frames.assign(frames.begin(), frames.end());
  call.frames = lane_->frames;
  lane_->context.enqueue(stream);
  lane_->in_flight = true;
}

std::span<const FrameResult> DetectorContext::wait() {
  if (!std::exchange(lane_->in_flight, false)) fail(ErrorKind::usage, "no call is in flight; enqueue one first");
  lane_->context.wait();
  const std::span results(lane_->results.data(), lane_->frames.size());
  const auto* rows = static_cast<const portable::DetectionRow*>(lane_->rows.get());
  for (FrameResult& result : results) {
    read_rows(rows, detector_, result);
    rows += 1 + detector_.max_detections();
  }
  return results;
}

runtime::Context& DetectorContext::context() { return lane_->context; }

}  // namespace foveal::vision
