// From a plan's outputs to a frame's result.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "vision/detection_graph.h"
#include "vision/detector_state.h"
#include "vision/mask_runs.h"

namespace foveal::vision {
namespace {

static_assert(sizeof(image::Keypoint) == 3 * sizeof(float) && sizeof(image::RotatedBox) == 5 * sizeof(float));

void read_rows(const portable::DetectionRow* rows, const Network& network, FrameResult& result) {
  portable::DetectionsHeader header;
  std::memcpy(&header, rows, sizeof header);
  const auto count = static_cast<int64_t>(header.count);
  // A network that chooses its own rows has a limit too.
  result.truncated =
      header.truncated != 0 || (network.head.scoring == Scoring::chosen && count == network.head.anchors);
  result.detections.clear();
  for (const auto& [box, score, class_id, anchor] : std::span(rows + 1, static_cast<size_t>(count))) {
    if (class_id < 0 || static_cast<size_t>(class_id) >= network.labels.size()) {
      fail(ErrorKind::model, "the model gave a class beyond its {} labels; check --labels and --family",
           network.labels.size());
    }
    const std::string& label = network.labels[static_cast<size_t>(class_id)];
    result.detections.push_back({static_cast<int>(class_id), label, score, {box.x1, box.y1, box.x2, box.y2}});
  }
}

void read_masks(FrameCall& call, size_t frame, const Network& network, std::vector<Detection>& detections) {
  const portable::MaskAxis across{static_cast<int>(network.input[3]), static_cast<int>(network.prototypes[3])};
  const portable::MaskAxis down{static_cast<int>(network.input[2]), static_cast<int>(network.prototypes[2])};
  const std::span details(call.output<MaskDetails>(kDetailsOutput, frame), detections.size());
  size_t count = 0;
  for (const MaskDetails& one : details) count += static_cast<size_t>(mask_region(one.box, across, down).words());
  const auto* words = static_cast<const uint32_t*>(call.fetch(kMasksOutput, frame, count * sizeof(uint32_t)));
  for (size_t i = 0; i < details.size(); ++i) {
    const portable::MaskRegion region = mask_region(details[i].box, across, down);
    detections[i].mask = mask_in_frame(words, region, details[i].back);
    words += region.words();
  }
  // As in Ultralytics.
  std::erase_if(detections, [](const Detection& found) { return !found.mask; });
}

}  // namespace

std::vector<image::LabelledBox> labelled_boxes(std::span<const Detection> detections) {
  std::vector<image::LabelledBox> boxes;
  for (const Detection& found : detections) {
    boxes.push_back({found.box, found.class_id, found.label, found.score, found.mask ? &*found.mask : nullptr,
                     found.keypoints, found.rotated});
  }
  return boxes;
}

void read_result(FrameCall& call, size_t frame, const Network& network, FrameResult& result) {
  read_rows(call.output<portable::DetectionRow>(kRowsOutput, frame), network, result);
  if (network.task == Task::segment) read_masks(call, frame, network, result.detections);
  if (network.task == Task::obb) {
    const auto* boxes = call.output<image::RotatedBox>(kDetailsOutput, frame);
    for (Detection& found : result.detections) found.rotated = *boxes++;
  }
  if (network.task == Task::pose) {
    const int64_t count = network.head.extras / network.head.keypoint_fields;
    const auto* points = call.output<image::Keypoint>(kDetailsOutput, frame);
    for (Detection& found : result.detections) {
      found.keypoints.assign(points, points + count);
      points += count;
      // Positions are clipped to the frame, and NaN has failed the call.
      if (std::ranges::any_of(found.keypoints, [](const image::Keypoint& point) { return std::isinf(point.score); })) {
        fail(ErrorKind::numeric, "the model produced a keypoint that is not finite; check its weights");
      }
    }
  }
}

}  // namespace foveal::vision
