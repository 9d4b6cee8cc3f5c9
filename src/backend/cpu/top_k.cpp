// TopK, a row per task: a selection in linear time, and a sort of only those selected.
#include <cmath>

#include "backend/cpu/kernels.h"

namespace foveal::backend::cpu {
namespace {

class TopKKernel final : public Kernel {
 public:
  TopKKernel(const ir::Plan& plan, const ir::Op& op)
      : input_(plan, op.as<ir::TopK>()->input),
        output_(plan, op.output()),
        entries_(own_.reserve<Entry>(input_.shape[1])) {}

  std::string name() const override { return fmt::format("top {} of {}", output_.shape[1], input_.shape[1]); }

  void run(const Workspace& workspace) const override {
    const int64_t length = input_.shape[1];
    const int64_t count = output_.shape[1];
    share_out(workspace.team, input_.shape[0], 16 * length, [&](Interval rows, int seat) {
      Entry* entries = entries_.in(workspace.own(seat));
      for (int64_t row = rows.first; row < rows.end; ++row) {
        const float* values = workspace.data<float>(input_) + row * length;
        for (int32_t i = 0; i < length; ++i) entries[i] = {std::isnan(values[i]) ? INFINITY : values[i], i};
        std::nth_element(entries, entries + count - 1, entries + length);
        std::sort(entries, entries + count);
        std::transform(entries, entries + count, workspace.data<int32_t>(output_) + row * count,
                       [](const Entry& entry) { return entry.position; });
      }
    });
  }

 private:
  struct Entry {
    float value;
    int32_t position;

    /// The better one comes first.
    bool operator<(const Entry& other) const {
      return value != other.value ? value > other.value : position < other.position;
    }
  };

  Operand input_;
  Operand output_;
  Slot<Entry> entries_;
};

}  // namespace

std::unique_ptr<Kernel> make_top_k(const ir::Plan& plan, const ir::Op& op) {
  return std::make_unique<TopKKernel>(plan, op);
}

}  // namespace foveal::backend::cpu
