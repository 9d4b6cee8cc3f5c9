// Non-maximum suppression, an image per task: a radix sort, and then a look into a BoxIndex for each candidate.
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "backend/cpu/kernels.h"
#include "ir/portable/box_index.h"

namespace foveal::backend::cpu {
namespace {

using portable::Box;
using portable::BoxIndex;
using portable::DetectionRow;
using portable::Nearness;
using portable::Rival;

struct Candidate {
  float score;
  int32_t entry;  ///< its place among the image's scores

  /// A byte of a number that falls as the score rises.
  size_t digit(size_t place) const {
    const auto bits = std::bit_cast<uint32_t>(score + 0.0F);  // the sum turns -0 into 0
    return ((bits >> 31) != 0 ? bits : bits ^ 0x7fffffffU) >> (8 * place) & 0xffU;
  }
};

/// Equal scores keep their order. `spare` has room for as many.
void sort_best_first(std::span<Candidate> candidates, Candidate* spare) {
  std::span<Candidate> sorted(spare, candidates.size());
  for (size_t place = 0; place < sizeof(float); ++place) {
    std::array<uint32_t, 256> starts{};
    for (const Candidate& candidate : candidates) ++starts[candidate.digit(place)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Candidate& candidate : candidates) sorted[starts[candidate.digit(place)]++] = candidate;
    std::swap(candidates, sorted);
  }
}

/// The boxes that suppress later ones.
class Suppressors {
 public:
  Suppressors(Rival* rivals, std::span<int> buckets, const Nearness& nearness)
      : rivals_(rivals), index_(rivals, buckets.data(), static_cast<int>(buckets.size()), nearness) {
    std::ranges::fill(buckets, -1);
  }

  void add(Rival rival) {
    rival.older = std::exchange(*index_.bucket_of(rival), count_);
    units_ |= BoxIndex::unit_of(rival);
    rivals_[count_++] = rival;
  }

  bool any(const Rival& box, const auto& suppresses) const { return index_.any<1>(count_, units_, box, 0, suppresses); }

 private:
  Rival* rivals_;
  BoxIndex index_;
  int count_ = 0;
  unsigned units_ = 0;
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

portable::Gaussian gaussian_at(const Table<float>& table, int64_t anchor) {
  return {table(anchor, 0), table(anchor, 1), table(anchor, 2), table(anchor, 3), table(anchor, 4)};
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
        most_rivals_(nms.gaussians < 0 ? output_.shape[1] : portable::kMaxCandidates),
        candidates_(own_.reserve<Candidate>(2 * scores_.shape[1] * scores_per_anchor_)),
        kept_(own_.reserve<DetectionRow>(output_.shape[1])),
        suppressors_(own_.reserve<Rival>(most_rivals_)),
        buckets_(own_.reserve<int>(BoxIndex::kBucketsPerRival * most_rivals_)) {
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

  /// `shape_at` gives an anchor's Box or Gaussian. A rotated box goes on suppressing after it has fallen.
  void suppress(const Workspace& workspace, int64_t image, std::byte* own, std::span<const Candidate> candidates,
                const auto& shape_at) const {
    const int64_t limit = std::clamp<int64_t>(workspace.call.nms.max_detections, 0, output_.shape[1] - 1);
    const float threshold = workspace.call.nms.iou_threshold;
    const int64_t tried = std::min<int64_t>(std::ssize(candidates), portable::kMaxCandidates);
    const auto nearness = gaussians_ ? Nearness::of_rotated(threshold) : Nearness::of_upright(threshold);
    int* buckets = buckets_.in(own);
    Suppressors better(suppressors_.in(own),
                       {buckets, buckets + BoxIndex::kBucketsPerRival * std::min(tried, most_rivals_)}, nearness);
    DetectionRow* kept = kept_.in(own);
    int64_t count = 0;
    for (int64_t i = 0; i < tried && count <= limit; ++i) {
      const DetectionRow row = row_of(workspace, image, candidates[static_cast<size_t>(i)]);
      const auto anchor = static_cast<int>(row.anchor);
      const auto shape = shape_at(anchor);
      const int group = rivals_ == ir::Rivals::same_class ? static_cast<int>(row.class_id) : 0;
      const Rival box{portable::reach_of(shape, nearness), group, anchor, -1};
      const bool falls = better.any(
          box, [&](const Rival& rival) { return portable::overlaps(shape_at(rival.anchor), shape, threshold); });
      if (!falls) kept[count++] = row;
      if (rivals_ != ir::Rivals::none && (!falls || gaussians_)) better.add(box);
    }
    write(workspace, image, {kept, kept + std::min(count, limit)}, count > limit || tried < std::ssize(candidates));
  }

  void run_image(const Workspace& workspace, int64_t image, std::byte* own) const {
    Candidate* first = candidates_.in(own);
    Candidate* end = find_candidates(workspace, image, first);
    sort_best_first({first, end}, end);
    const Table<float> shapes(workspace, gaussians_ ? *gaussians_ : boxes_, image);
    if (gaussians_) {
      suppress(workspace, image, own, {first, end}, [&](int anchor) { return gaussian_at(shapes, anchor); });
    } else {
      suppress(workspace, image, own, {first, end}, [&](int anchor) { return box_at(shapes, anchor); });
    }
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
  int64_t most_rivals_;
  Slot<Candidate> candidates_;  ///< and as many again, for sorting them
  Slot<DetectionRow> kept_;
  Slot<Rival> suppressors_;
  Slot<int> buckets_;
};

}  // namespace

std::unique_ptr<Kernel> make_nms(const ir::Plan& plan, const ir::Op& op) {
  return std::make_unique<NmsKernel>(plan, std::get<ir::Nms>(op.primitive), op.output());
}

}  // namespace foveal::backend::cpu
