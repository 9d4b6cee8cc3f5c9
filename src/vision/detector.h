#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/frame.h"
#include "image/draw.h"
#include "runtime/context.h"
#include "vision/family.h"
#include "vision/input.h"
#include "vision/rewrite.h"

namespace foveal::vision {

struct DetectorOptions {
  runtime::LoadOptions load;
  std::optional<Family> family;  ///< recognised from the file unless given
  std::optional<Task> task;      ///< likewise
  InputOptions input;
  std::vector<std::string> labels;  ///< one per class. Empty: the file's own, or else the class numbers
  int max_detections = 300;         ///< per frame; a call may ask for fewer
  /// Before NMS, whether every class above the threshold is a candidate and not only a box's best, as for mAP.
  bool multi_label = false;
  bool boxes_only = false;  ///< whether to leave out masks, keypoints and angles
};

/// What may change from call to call without compiling anything.
struct DetectSettings {
  float confidence = 0.25F;           ///< a detection's score is strictly above this
  std::optional<float> iou;           ///< the family's own unless given
  std::optional<int> max_detections;  ///< the detector's own unless given, and never more
  std::vector<int> classes;           ///< the classes to keep; empty keeps all
};

struct Detection {
  int class_id = 0;
  std::string_view label;  ///< one of the detector's labels(), so it ends in a NUL and lives as long as they do
  float score = 0;
  std::array<float, 4> box =
      {};  ///< x1, y1, x2, y2 in the frame's pixels; for a rotated box, the upright one around it
  // Where the model has them.
  std::optional<image::Mask> mask;
  std::vector<image::Keypoint> keypoints;
  std::optional<image::RotatedBox> rotated;
};

/// What was found in one frame.
struct FrameResult {
  std::vector<Detection> detections;  ///< best first
  bool truncated = false;             ///< whether a limit left out a box that would have been reported
};

/// Frames to boxes, with resizing and NMS inside the plan. Shared between threads; copies share it.
class Detector {
 public:
  Detector(const std::filesystem::path& path, const DetectorOptions& options);
  /// The file should be opened with fit_for_detection.
  Detector(importer::ModelFile file, const DetectorOptions& options);

  FrameResult detect(const FrameView& frame, const DetectSettings& settings = {}) const;
  /// Any number of frames, `batch()` to a call.
  std::vector<FrameResult> detect(std::span<const FrameView> frames, const DetectSettings& settings = {}) const;

  const runtime::Model& model() const;
  Family family() const;
  Task task() const;
  /// What the network was made for, also where `boxes_only` leaves that out.
  Task trained_task() const;
  const std::vector<std::string>& labels() const;
  /// The network's input: batch, channels, height, width.
  const Shape& input_shape() const;
  int batch() const { return static_cast<int>(input_shape().front()); }
  float default_iou() const;
  int max_detections() const;

 private:
  friend class DetectorContext;
  struct State;
  struct Lane;

  std::shared_ptr<State> state_;
};

/// The detections as image::draw_boxes takes them. They must outlive the result.
std::vector<image::LabelledBox> labelled_boxes(std::span<const Detection> detections);

/// Throws the usage error that a call with these settings would.
void check_settings(const DetectSettings& settings, const Detector& detector);

/// One call of a detector in flight, for overlapping it with other work or ordering it on a stream.
/// One thread at a time may use it. It keeps the detector alive, and its destructor waits for the call.
class DetectorContext {
 public:
  explicit DetectorContext(Detector detector);
  DetectorContext(const DetectorContext&) = delete;
  DetectorContext& operator=(const DetectorContext&) = delete;
  ~DetectorContext();

  /// Starts a call on 1 to `batch()` frames, whose pixels stay valid and unchanged until `wait` returns.
  void enqueue(std::span<const FrameView> frames, const DetectSettings& settings = {},
               std::optional<void*> stream = std::nullopt);
  /// A result per frame, valid until the next `enqueue`.
  std::span<const FrameResult> wait();

  /// For timing and transfer counts: its `timed` and `time_steps` repeat the last call.
  runtime::Context& context();

 private:
  Detector detector_;
  std::unique_ptr<Detector::Lane> lane_;
};

}  // namespace foveal::vision
