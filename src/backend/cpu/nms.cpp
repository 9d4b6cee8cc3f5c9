// Non-maximum suppression, an image per task. Candidates come off a heap, since the limit on detections usually ends
// the search long before all would be sorted.
#include <bit>

#include "backend/cpu/kernels.h"

namespace foveal::backend::cpu {
namespace {

using portable::Box;
using portable::DetectionRow;

struct Candidate {
  float score;
  int64_t anchor;

  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : anchor > other.anchor;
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
      : boxes_(plan, nms.boxes),
        scores_(plan, nms.scores),
        classes_(plan, nms.classes),
        back_maps_(plan, nms.back_maps),
        output_(plan, output),
        candidates_(own_.reserve<Candidate>(scores_.shape[1])),
        kept_(own_.reserve<DetectionRow>(output_.shape[1])) {}

  std::string name() const override { return "greedy NMS"; }

  void run(const Workspace& workspace) const override {
    workspace.team.run(output_.shape[0],
                       [&](int64_t image, int seat) { run_image(workspace, image, workspace.own(seat)); });
  }

 private:
  Candidate* find_candidates(const Workspace& workspace, int64_t image, Candidate* end) const {
    const ir::NmsSettings& settings = workspace.call.nms;
    const Table<float> boxes(workspace, boxes_, image);
    const Table<float> scores(workspace, scores_, image);
    const Table<int32_t> classes(workspace, classes_, image);
    for (int64_t anchor = 0; anchor < scores_.shape[1]; ++anchor) {
      const float score = scores(anchor);
      if (!portable::is_finite(score)) fail_on("score");
      if (score <= settings.score_threshold) continue;
      if (!settings.classes.empty() && std::ranges::count(settings.classes, classes(anchor)) == 0) continue;
      if (!portable::is_finite(box_at(boxes, anchor))) fail_on("box");
      *end++ = {score, anchor};
    }
    return end;
  }

  void run_image(const Workspace& workspace, int64_t image, std::byte* own) const {
    const ir::NmsSettings& settings = workspace.call.nms;
    const Table<float> boxes(workspace, boxes_, image);
    const Table<int32_t> classes(workspace, classes_, image);
    const int64_t limit = std::clamp<int64_t>(settings.max_detections, 0, output_.shape[1] - 1);
    Candidate* heap = candidates_.in(own);
    Candidate* end = find_candidates(workspace, image, heap);
    std::make_heap(heap, end);

    DetectionRow* kept = kept_.in(own);
    int64_t count = 0;
    bool truncated = end - heap > portable::kMaxCandidates;
    for (int tried = 0; end != heap && tried < portable::kMaxCandidates; ++tried) {
      std::pop_heap(heap, end--);
      const DetectionRow row{box_at(boxes, end->anchor), end->score, static_cast<float>(classes(end->anchor)),
                             static_cast<float>(end->anchor)};
      const auto suppresses = [&](const DetectionRow& better) {
        return better.class_id == row.class_id && portable::overlaps(better.box, row.box, settings.iou_threshold);
      };
      if (std::any_of(kept, kept + count, suppresses)) continue;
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

  Operand boxes_;
  Operand scores_;
  Operand classes_;
  Operand back_maps_;
  Operand output_;
  Slot<Candidate> candidates_;
  Slot<DetectionRow> kept_;
};

}  // namespace

std::unique_ptr<Kernel> make_nms(const ir::Plan& plan, const ir::Op& op) {
  return std::make_unique<NmsKernel>(plan, std::get<ir::Nms>(op.primitive), op.output());
}

}  // namespace foveal::backend::cpu
