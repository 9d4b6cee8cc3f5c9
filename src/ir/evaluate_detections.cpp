#include "ir/evaluate_detections.h"

#include <algorithm>
#include <cstring>

#include "ir/portable/masks.h"

namespace foveal::ir {
namespace {

using portable::DetectionRow;

/// The `place`-th of the records that a float32 tensor consists of.
template <class Record>
Record record_at(const Tensor& tensor, int64_t place) {
  Record record{};
  std::memcpy(&record, tensor.data() + static_cast<size_t>(place) * sizeof(record), sizeof(record));
  return record;
}

std::vector<DetectionRow> candidates_of(const Nms& nms, const Operands& operand, const NmsSettings& settings,
                                        int64_t image) {
  const int64_t anchors = operand(nms.scores).shape()[1];
  const int64_t each = nms.classes < 0 ? nms.class_count : 1;
  std::vector<DetectionRow> candidates;
  for (int64_t entry = 0; entry < anchors * each; ++entry) {
    const int64_t anchor = entry / each;
    const int64_t at = image * anchors + anchor;
    const float score = operand(nms.scores).real_at(at * each + entry % each);
    const int64_t class_id = nms.classes < 0 ? entry % each : operand(nms.classes).integer_at(at);
    if (!portable::is_finite(score)) fail(ErrorKind::numeric, "the model produced a score that is not finite");
    const bool wanted = settings.classes.empty() || std::ranges::count(settings.classes, class_id) > 0;
    if (score <= settings.score_threshold || !wanted) continue;
    const auto box = record_at<portable::Box>(operand(nms.boxes), at);
    if (!portable::is_finite(box)) fail(ErrorKind::numeric, "the model produced a box that is not finite");
    candidates.push_back({box, score, static_cast<float>(class_id), static_cast<float>(anchor)});
  }
  std::ranges::stable_sort(candidates, std::greater{}, &DetectionRow::score);
  return candidates;
}

/// Each cell's value for the detection in `row`, counted over all images.
std::vector<float> mask_cells(const Masks& masks, const Operands& operand, int64_t row,
                              const portable::MaskRegion& region) {
  const Tensor& prototypes = operand(masks.prototypes);
  const Shape& shape = prototypes.shape();
  const int64_t image = row / operand(masks.boxes).shape()[1];
  std::vector<float> cells(static_cast<size_t>(shape[1] * shape[2]));
  for (int64_t y = region.y.first_cell; y < region.y.end_cell; ++y) {
    for (int64_t x = region.x.first_cell; x < region.x.end_cell; ++x) {
      float& sum = cells[static_cast<size_t>(y * shape[2] + x)];
      for (int64_t i = 0; i < shape[3]; ++i) {
        sum += operand(masks.coefficients).real_at(row * shape[3] + i) *
               prototypes.real_at(((image * shape[1] + y) * shape[2] + x) * shape[3] + i);
      }
      if (!portable::is_finite(sum)) fail(ErrorKind::numeric, "the model produced a mask that is not finite");
    }
  }
  return cells;
}

}  // namespace

void evaluate_nms(const Nms& nms, const Operands& operand, const NmsSettings& settings, Tensor& output) {
  const auto limit = static_cast<size_t>(std::clamp<int64_t>(settings.max_detections, 0, output.shape()[1] - 1));
  for (int64_t n = 0; n < output.shape()[0]; ++n) {
    std::vector<DetectionRow> candidates = candidates_of(nms, operand, settings, n);
    bool truncated = candidates.size() > portable::kMaxCandidates;
    if (truncated) candidates.resize(portable::kMaxCandidates);

    const auto gaussian = [&](const DetectionRow& row) {
      const int64_t at = n * operand(nms.scores).shape()[1] + static_cast<int64_t>(row.anchor);
      return record_at<portable::Gaussian>(operand(nms.gaussians), at);
    };
    std::vector<DetectionRow> kept;
    for (const auto& candidate : candidates) {
      const auto suppresses = [&](const DetectionRow& better) {
        if (nms.rivals == Rivals::none || (nms.rivals == Rivals::same_class && better.class_id != candidate.class_id))
          return false;
        return nms.gaussians < 0 ? portable::overlaps(better.box, candidate.box, settings.iou_threshold)
                                 : portable::overlaps(gaussian(better), gaussian(candidate), settings.iou_threshold);
      };
      const std::span<const DetectionRow> earlier(candidates.data(), &candidate);
      if (std::ranges::any_of(nms.gaussians < 0 ? kept : earlier, suppresses)) continue;
      if (kept.size() == limit) {
        truncated = true;
        break;
      }
      kept.push_back(candidate);
    }

    const portable::DetectionsHeader header = {static_cast<float>(kept.size()), truncated ? 1.0F : 0.0F, {}};
    std::byte* row = output.data() + static_cast<size_t>(n * output.shape()[1]) * sizeof(header);
    std::memcpy(row, &header, sizeof(header));
    for (auto& found : kept) {
      found.box = portable::to_frame(found.box, record_at<portable::BackMap>(operand(nms.back_maps), n));
      std::memcpy(row += sizeof(found), &found, sizeof(found));
    }
  }
}

void evaluate_masks(const Masks& masks, const Operands& operand, Tensor& output) {
  const Shape& prototypes = operand(masks.prototypes).shape();
  const portable::MaskAxis across{static_cast<int>(masks.width), static_cast<int>(prototypes[2])};
  const portable::MaskAxis down{static_cast<int>(masks.height), static_cast<int>(prototypes[1])};
  const int64_t capacity = operand(masks.boxes).shape()[1];
  for (int64_t n = 0; n < prototypes[0]; ++n) {
    const auto header = record_at<portable::DetectionsHeader>(operand(masks.detections), n * (1 + capacity));
    auto* words = reinterpret_cast<uint32_t*>(output.data()) + n * output.shape()[1];
    for (int64_t row = n * capacity; row < n * capacity + static_cast<int64_t>(header.count); ++row) {
      const auto region = portable::mask_region(record_at<portable::Box>(operand(masks.boxes), row), across, down);
      const std::vector<float> cells = mask_cells(masks, operand, row, region);
      for (int y = 0; y < region.y.count; ++y, words += region.pitch()) {
        const portable::MaskTaps rows = portable::mask_taps(region.y.first + y, down);
        const auto column = [&](int x) {
          const float* top = cells.data() + x;
          return portable::blend(top[rows.before * prototypes[2]], top[rows.after * prototypes[2]], rows.weight);
        };
        for (int x = 0; x < region.x.count; ++x) {
          const portable::MaskTaps taps = portable::mask_taps(region.x.first + x, across);
          if (portable::blend(column(taps.before), column(taps.after), taps.weight) <= 0) continue;
          words[x / portable::kMaskWordBits] |= 1U << (x % portable::kMaskWordBits);
        }
      }
    }
  }
}

}  // namespace foveal::ir
