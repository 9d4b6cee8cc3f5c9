// Non-maximum suppression, an image per task. Candidates come off a heap, since the limit on detections usually ends
// the search long before all would be sorted.
#include <bit>
#include <optional>

#include "backend/cpu/kernels.h"

namespace foveal::backend::cpu {
namespace {

using portable::Box;
using portable::DetectionRow;

struct Candidate {
  float score;
  int32_t entry;  ///< its place among the image's scores

  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : entry > other.entry;
  }
};

/// One image's part of a tensor.
template <class T>
class Table {
 public:
  Table(const Workspace& workspace, const Operand& operand, int64_t image)
      : data_(workspace.data<T>(operand) + image * operand.strides[0]),
        row_pitch_(operand.strides[1]),
        column_pitch_(operand.strides.back()) {}
  T& operator()(int64_t row, int64_t column = 0) const { return data_[row * row_pitch_ + column * column_pitch_]; }

 private:
  T* data_;
  int64_t row_pitch_;
  int64_t column_pitch_;
};

Box box_at(const Table<float>& boxes, int64_t anchor) {
  return {boxes(anchor, 0), boxes(anchor, 1), boxes(anchor, 2), boxes(anchor, 3)};
}

[[noreturn]] void fail_on(const char* what) {
  fail(ErrorKind::numeric, "the model produced a {} that is not finite; check its weights and its expected input",
       what);
}

class NmsKernel final : public Kernel {
 public:
  NmsKernel(const ir::Plan& plan, const ir::Nms& nms, ir::ValueId output)
      : rivals_(nms.rivals),
        scores_per_anchor_(nms.classes < 0 ? nms.class_count : 1),
        boxes_(plan, nms.boxes),
        scores_(plan, nms.scores),
        back_maps_(plan, nms.back_maps),
        output_(plan, output),
        candidates_(own_.reserve<Candidate>(scores_.shape[1] * scores_per_anchor_)),
        kept_(own_.reserve<DetectionRow>(output_.shape[1])),
        fallen_(own_.reserve<DetectionRow>(nms.gaussians < 0 ? 0 : portable::kMaxCandidates)) {
    if (nms.classes >= 0) classes_.emplace(plan, nms.classes);
    if (nms.gaussians >= 0) gaussians_.emplace(plan, nms.gaussians);
  }

  std::string name() const override {
    return rivals_ == ir::Rivals::none ? "best boxes" : (gaussians_ ? "rotated NMS" : "greedy NMS");
  }

  void run(const Workspace& workspace) const override {
    workspace.team.run(output_.shape[0],
                       [&](int64_t image, int seat) { run_image(workspace, image, workspace.own(seat)); });
  }

 private:
  DetectionRow row_of(const Workspace& workspace, int64_t image, const Candidate& candidate) const {
    const int64_t anchor = candidate.entry / scores_per_anchor_;
    const int64_t class_id =
        classes_ ? Table<int32_t>(workspace, *classes_, image)(anchor) : candidate.entry % scores_per_anchor_;
    return {box_at({workspace, boxes_, image}, anchor), candidate.score, static_cast<float>(class_id),
            static_cast<float>(anchor)};
  }

  Candidate* find_candidates(const Workspace& workspace, int64_t image, Candidate* end) const {
    const ir::NmsSettings& settings = workspace.call.nms;
    const float* scores = &Table<float>(workspace, scores_, image)(0);
    for (int32_t entry = 0; entry < scores_.shape[1] * scores_per_anchor_; ++entry) {
      if (!portable::is_finite(scores[entry])) fail_on("score");
      if (scores[entry] <= settings.score_threshold) continue;
      const Candidate candidate{scores[entry], entry};
      const DetectionRow row = row_of(workspace, image, candidate);
      const auto is_its_class = [&](int id) { return static_cast<float>(id) == row.class_id; };
      if (!settings.classes.empty() && std::ranges::none_of(settings.classes, is_its_class)) continue;
      if (!portable::is_finite(row.box)) fail_on("box");
      *end++ = candidate;
    }
    return end;
  }

  bool suppresses(const Workspace& workspace, int64_t image, const DetectionRow& better,
                  const DetectionRow& row) const {
    if (rivals_ == ir::Rivals::none || (rivals_ == ir::Rivals::same_class && better.class_id != row.class_id))
      return false;
    const float threshold = workspace.call.nms.iou_threshold;
    if (!gaussians_) return portable::overlaps(better.box, row.box, threshold);
    const Table<float> table(workspace, *gaussians_, image);
    const auto gaussian = [&](const DetectionRow& of) {
      const auto at = static_cast<int64_t>(of.anchor);
      return portable::Gaussian{table(at, 0), table(at, 1), table(at, 2), table(at, 3), table(at, 4)};
    };
    return portable::overlaps(gaussian(better), gaussian(row), threshold);
  }

  void run_image(const Workspace& workspace, int64_t image, std::byte* own) const {
    const int64_t limit = std::clamp<int64_t>(workspace.call.nms.max_detections, 0, output_.shape[1] - 1);
    Candidate* heap = candidates_.in(own);
    Candidate* end = find_candidates(workspace, image, heap);
    std::make_heap(heap, end);

    DetectionRow* kept = kept_.in(own);
    DetectionRow* fallen = fallen_.in(own);
    int64_t count = 0;
    int64_t fallen_count = 0;
    bool truncated = end - heap > portable::kMaxCandidates;
    for (int tried = 0; end != heap && tried < portable::kMaxCandidates; ++tried) {
      std::pop_heap(heap, end--);
      const DetectionRow row = row_of(workspace, image, *end);
      const auto beats = [&](const DetectionRow& better) { return suppresses(workspace, image, better, row); };
      if (std::any_of(kept, kept + count, beats) || std::any_of(fallen, fallen + fallen_count, beats)) {
        if (gaussians_) fallen[fallen_count++] = row;
        continue;
      }
      if (count == limit) {
        truncated = true;
        break;
      }
      kept[count++] = row;
    }
    write(workspace, image, {kept, kept + count}, truncated);
  }

  void write(const Workspace& workspace, int64_t image, std::span<DetectionRow> kept, bool truncated) const {
    const Table<float> output(workspace, output_, image);
    const Table<float> map(workspace, back_maps_, image);
    const portable::BackMap back{map(0), map(1), map(2), map(3), map(4), map(5)};
    int64_t row = 0;
    const auto append = [&](const auto& record) {
      int64_t column = 0;
      for (const float value : std::bit_cast<std::array<float, portable::kDetectionFloats>>(record))
        output(row, column++) = value;
      ++row;
    };
    append(portable::DetectionsHeader{static_cast<float>(kept.size()), truncated ? 1.0F : 0.0F, {}});
    for (DetectionRow& found : kept) {
      found.box = portable::to_frame(found.box, back);
      append(found);
    }
    while (row < output_.shape[1]) append(DetectionRow{});
  }

  ir::Rivals rivals_;
  int64_t scores_per_anchor_;
  Operand boxes_;
  Operand scores_;
  std::optional<Operand> classes_;
  std::optional<Operand> gaussians_;
  Operand back_maps_;
  Operand output_;
  Slot<Candidate> candidates_;
  Slot<DetectionRow> kept_;
  Slot<DetectionRow> fallen_;  ///< rotated boxes, which go on suppressing
};

}  // namespace

std::unique_ptr<Kernel> make_nms(const ir::Plan& plan, const ir::Op& op) {
  return std::make_unique<NmsKernel>(plan, std::get<ir::Nms>(op.primitive), op.output());
}

}  // namespace foveal::backend::cpu
