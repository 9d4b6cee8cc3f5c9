// Attention on the convolutions' register tiles. Keys and values are packed as weights are. A task then takes a few
// queries through both products and the softmax, so their logits never leave its cache.
#include <cmath>

#include "backend/cpu/conv/tiling.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/loops/interpreter.h"

namespace foveal::backend::cpu {
namespace {

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const ir::Plan& plan, const ir::Op& op, const Machine& machine)
      : attention_(std::get<ir::Attention>(op.primitive)),
        routines_(*machine.routines),
        queries_(plan, attention_.queries),
        keys_(plan, attention_.keys),
        values_(plan, attention_.values),
        output_(plan, op.output()),
        heads_(keys_.shape[0] * keys_.shape[1]),
        length_(keys_.shape[2]),
        depth_(keys_.shape[3]),
        key_panels_(make_panels(routines_, 1, length_, std::min(widest_tile(routines_), kMostVectors))),
        value_panels_(make_panels(routines_, 1, values_.shape[3], std::min(widest_tile(routines_), kMostVectors))),
        key_floats_(total_width(key_panels_) * depth_),
        head_floats_(key_floats_ + total_width(value_panels_) * length_) {
    const int64_t queries = queries_.shape[2];
    const int64_t most_rows = std::clamp(kMostLogits / length_, int64_t{kMaxTileRows}, kMostRows);
    const int64_t for_all_threads = ceil_div(int64_t{2} * machine.threads, heads_);
    blocks_ = std::min(std::max(ceil_div(queries, most_rows), for_all_threads), queries);
    const int64_t rows = ceil_div(queries, blocks_);
    pitch_ = total_width(key_panels_);
    logit_ = compile(plan, routines_, {.rank = 4}, {2, 3, rows, key_panels_.front().width},
                     {{in_memory(plan, attention_.logit), true}}, {}, own_);
    packed_ = shared_.reserve<float>(heads_ * head_floats_);
    rows_ = own_.reserve<const float*>(rows);
    logits_ = own_.reserve<float>(rows * pitch_);
    totals_ = own_.reserve<float>(rows);
    sums_ = own_.reserve<float>(rows * value_panels_.front().width);
  }

  std::string name() const override {
    return fmt::format("attention, tasks of {} queries", ceil_div(queries_.shape[2], blocks_));
  }

  void run(const Workspace& workspace) const override {
    const int64_t panels = std::ssize(key_panels_);
    share_out(workspace.team, heads_ * panels, head_floats_ / panels, [&](Interval items, int /*seat*/) {
      for (int64_t i = items.first; i < items.end; ++i) {
        pack(workspace, i / panels, key_panels_[static_cast<size_t>(i % panels)]);
      }
    });
    workspace.team.run(heads_ * blocks_, [&](int64_t task, int seat) {
      const Interval queries = piece(queries_.shape[2], blocks_, task % blocks_);
      score(workspace, task / blocks_, queries, workspace.own(seat));
      mix(workspace, task / blocks_, queries, workspace.own(seat));
    });
  }

 private:
  static constexpr int kMostVectors = 4;
  static constexpr int64_t kMostRows = 30;
  static constexpr int64_t kMostLogits = 32768;
  static constexpr std::array<float, size_t{kMostVectors} * kMaxLanes> kZeros{};

  const float* row_of(const Workspace& workspace, const Operand& from, int64_t head, int64_t row) const {
    const int64_t per_image = keys_.shape[1];
    return workspace.data<float>(from) + head / per_image * from.strides[0] + head % per_image * from.strides[1] +
           row * from.strides[2];
  }

  float* packed(const Workspace& workspace, int64_t head) const {
    return packed_.in(workspace.scratch) + head * head_floats_;
  }

  /// One panel of keys as [depth][key], and their values into each panel of [key][column].
  void pack(const Workspace& workspace, int64_t head, const Panel& keys) const {
    float* transposed = packed(workspace, head) + keys.column * depth_;
    if (keys.channels < keys.width) std::fill_n(transposed, keys.width * depth_, 0.0F);
    for (int64_t i = 0; i < keys.channels; ++i) {
      const int64_t n = keys.first_channel + i;
      const float* key = row_of(workspace, keys_, head, n);
      for (int64_t d = 0; d < depth_; ++d) transposed[d * keys.width + i] = key[d];
      const float* value = row_of(workspace, values_, head, n);
      for (const Panel& panel : value_panels_) {
        float* to = packed(workspace, head) + key_floats_ + panel.column * length_ + n * panel.width;
        std::fill(std::copy_n(value + panel.first_channel, panel.channels, to), to + panel.width, 0.0F);
      }
    }
  }

  void times_panel(const Panel& panel, const float* weights, int64_t depth, int64_t rows, float* sums,
                   std::byte* own) const {
    const Stretch stretch{.length = depth};
    multiply(routines_, panel.vectors, rows,
             {.rows = rows_.in(own),
              .stretches = {&stretch, depth > 0 ? 1U : 0U},
              .weights = weights + panel.column * depth,
              .start = kZeros.data(),
              .sums = sums,
              .ahead = reinterpret_cast<uintptr_t>(weights)});
  }

  /// Beyond the last key the interpreter computes logits of no meaning, which nothing reads.
  void score(const Workspace& workspace, int64_t head, Interval queries, std::byte* own) const {
    for (int64_t i = 0; i < queries.size(); ++i)
      rows_.in(own)[i] = row_of(workspace, queries_, head, queries.first + i);
    std::array<int64_t, 4> position = {head / keys_.shape[1], head % keys_.shape[1], queries.first, 0};
    Interpreter interpreter(logit_, routines_, workspace, own, position.data());
    interpreter.run(Stage::task);
    std::array<int64_t, kMostRows> starts{};
    for (size_t i = 0; i < starts.size(); ++i) starts[i] = static_cast<int64_t>(i) * pitch_;
    for (const Panel& panel : key_panels_) {
      position[3] = panel.first_channel;
      interpreter.resize(queries.size(), panel.width);
      times_panel(panel, packed(workspace, head), depth_, queries.size(), interpreter.data<float>(logit_.accumulator),
                  own);
      interpreter.run(Stage::block);
      interpreter.run(Stage::reduced);
      routines_.write_rows(logits_.in(own),
                           {{starts.data(), static_cast<size_t>(queries.size())}, panel.column, panel.width, 1},
                           interpreter.data<float>(logit_.results[0]));
    }
  }

  void mix(const Workspace& workspace, int64_t head, Interval queries, std::byte* own) const {
    float* totals = totals_.in(own);
    for (int64_t i = 0; i < queries.size(); ++i) {
      rows_.in(own)[i] = logits_.in(own) + i * pitch_;
      totals[i] = routines_.exponentiate(logits_.in(own) + i * pitch_, length_);
    }
    const Strides& strides = output_.strides;
    float* output =
        workspace.data<float>(output_) + head / keys_.shape[1] * strides[0] + head % keys_.shape[1] * strides[2];
    for (const Panel& panel : value_panels_) {
      times_panel(panel, packed(workspace, head) + key_floats_, length_, queries.size(), sums_.in(own), own);
      for (int64_t i = 0; i < queries.size(); ++i) {
        float* sums = sums_.in(own) + i * panel.width;
        const bool is_zero = attention_.zero_for_nan && std::isnan(totals[i]);
        routines_.pool_sum({.from = is_zero ? kZeros.data() : sums,
                            .taps = 1,
                            .to = sums,
                            .pixels = 1,
                            .channels = panel.width,
                            .scale = is_zero ? 1 : 1 / totals[i]});
        const int64_t start = (queries.first + i) * strides[1];
        routines_.write_rows(output, {{&start, 1}, panel.first_channel * strides[3], panel.channels, strides[3]}, sums);
      }
    }
  }

  ir::Attention attention_;
  const Routines& routines_;
  Operand queries_;
  Operand keys_;
  Operand values_;
  Operand output_;
  int64_t heads_;  ///< of all images
  int64_t length_;
  int64_t depth_;
  std::vector<Panel> key_panels_;
  std::vector<Panel> value_panels_;
  int64_t key_floats_;
  int64_t head_floats_;
  int64_t blocks_;  ///< of queries, for each head
  int64_t pitch_;   ///< of the rows of logits
  Bytecode logit_;
  Slot<float> packed_;  ///< for each head its keys, then its values
  Slot<const float*> rows_;
  Slot<float> logits_;
  Slot<float> totals_;
  Slot<float> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_attention(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  return std::make_unique<AttentionKernel>(plan, op, machine);
}

}  // namespace foveal::backend::cpu
