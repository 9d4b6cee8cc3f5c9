#include "ir/evaluate_frames.h"

#include <algorithm>

namespace foveal::ir {

void evaluate_resample(const Resample& resample, const CallData& call, Tensor& pixels, Tensor& back_maps) {
  const auto channels = static_cast<int>(pixels.shape()[1]);
  const auto height = static_cast<int>(pixels.shape()[2]);
  const auto width = static_cast<int>(pixels.shape()[3]);
  const portable::Normalisation normalisation = normalisation_of(resample);
  for (int64_t n = 0; n < pixels.shape()[0]; ++n) {
    const auto slot = static_cast<size_t>(n);
    const auto frame =
        slot < call.frames.size() ? fit_frame(call.frames[slot], resample.fit, width, height) : portable::FittedFrame{};
    std::memcpy(back_maps.data() + slot * sizeof(frame.back), &frame.back, sizeof(frame.back));
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        std::array<float, 3> values{};
        portable::resample_pixel(frame, normalisation, x, y, channels, values.data());
        for (int c = 0; c < channels; ++c) {
          pixels.set_real(((n * channels + c) * height + y) * width + x, values.at(static_cast<size_t>(c)));
        }
      }
    }
  }
}

void evaluate_nms(const Nms& nms, const Operands& operand, const NmsSettings& settings, Tensor& output) {
  const int64_t anchors = operand(nms.scores).shape()[1];
  const auto limit = static_cast<size_t>(std::clamp<int64_t>(settings.max_detections, 0, output.shape()[1] - 1));
  for (int64_t n = 0; n < output.shape()[0]; ++n) {
    std::vector<portable::DetectionRow> candidates;
    for (int64_t anchor = 0; anchor < anchors; ++anchor) {
      const int64_t at = n * anchors + anchor;
      const float score = operand(nms.scores).real_at(at);
      const int64_t class_id = operand(nms.classes).integer_at(at);
      if (!portable::is_finite(score)) fail(ErrorKind::numeric, "the model produced a score that is not finite");
      const bool wanted = settings.classes.empty() || std::ranges::count(settings.classes, class_id) > 0;
      if (score <= settings.score_threshold || !wanted) continue;
      const auto corner = [&](int i) { return operand(nms.boxes).real_at(at * 4 + i); };
      const portable::Box box = {corner(0), corner(1), corner(2), corner(3)};
      if (!portable::is_finite(box)) fail(ErrorKind::numeric, "the model produced a box that is not finite");
      candidates.push_back({box, score, static_cast<float>(class_id), static_cast<float>(anchor)});
    }
    std::ranges::stable_sort(candidates, std::greater{}, &portable::DetectionRow::score);
    bool truncated = candidates.size() > portable::kMaxCandidates;
    if (truncated) candidates.resize(portable::kMaxCandidates);

    std::vector<portable::DetectionRow> kept;
    for (const auto& candidate : candidates) {
      const auto suppresses = [&](const portable::DetectionRow& better) {
        return better.class_id == candidate.class_id &&
               portable::overlaps(better.box, candidate.box, settings.iou_threshold);
      };
      if (std::ranges::any_of(kept, suppresses)) continue;
      if (kept.size() == limit) {
        truncated = true;
        break;
      }
      kept.push_back(candidate);
    }

    portable::BackMap back{};
    std::memcpy(&back, operand(nms.back_maps).data() + static_cast<size_t>(n) * sizeof(back), sizeof(back));
    const portable::DetectionsHeader header = {static_cast<float>(kept.size()), truncated ? 1.0F : 0.0F, {}};
    std::byte* row = output.data() + static_cast<size_t>(n * output.shape()[1]) * sizeof(header);
    std::memcpy(row, &header, sizeof(header));
    for (auto& found : kept) {
      found.box = portable::to_frame(found.box, back);
      std::memcpy(row += sizeof(found), &found, sizeof(found));
    }
  }
}

}  // namespace foveal::ir
