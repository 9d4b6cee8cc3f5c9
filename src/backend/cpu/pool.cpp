// Pooling, an output row at a time: down the window's rows into one line, then along that line.
#include <cmath>

#include "backend/cpu/image.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/taps.h"

namespace foveal::backend::cpu {
namespace {

/// Wide images are pooled in slices of channels, so that the line stays in the first-level cache.
constexpr int64_t kLineFloats = 4096;
constexpr int64_t kLeastSlice = 64;

/// Neighbouring outputs that have the same number of taps inside the input, and the same divisor.
struct Span {
  Interval outputs;
  int64_t first_input = 0;  ///< of the first output
  int64_t taps = 0;
  int64_t divisor = 0;
};

Span span_of(const ir::Slide& slide, ir::Pooling pooling, int64_t inputs, int64_t output) {
  const Interval taps = taps_within(slide, output, 0, inputs);
  const Interval padded = taps_within(slide, output, -slide.pad_before, inputs + slide.pad_after);
  return {{output, output + 1},
          input_at(slide, output, taps.first),
          taps.size(),
          pooling == ir::Pooling::average_with_padding ? padded.size() : taps.size()};
}

class PoolKernel final : public Kernel {
 public:
  PoolKernel(const ir::Plan& plan, const ir::Op& op, const Routines& routines)
      : pool_(std::get<ir::Pool>(op.primitive)),
        input_(Image::of({plan, pool_.input})),
        output_(Image::of({plan, op.output()})),
        reduce_(pool_.pooling == ir::Pooling::max ? routines.pool_max : routines.pool_sum),
        slice_(std::min(input_.channels,
                        round_up(ceil_div(kLineFloats, std::max<int64_t>(input_.width, 1)), kLeastSlice))),
        line_(own_.reserve<float>(input_.width * slice_)) {
    const ir::Slide& slide = pool_.window.x;
    for (int64_t x = 0; x < output_.width; ++x) {
      const Span span = span_of(slide, pool_.pooling, input_.width, x);
      Span* last = spans_.empty() ? nullptr : &spans_.back();
      if (last != nullptr && last->taps == span.taps && last->divisor == span.divisor &&
          last->first_input + last->outputs.size() * slide.stride == span.first_input) {
        ++last->outputs.end;
      } else {
        spans_.push_back(span);
      }
    }
  }

  std::string name() const override {
    return pool_.pooling == ir::Pooling::max ? "separable max pool" : "separable average pool";
  }

  void run(const Workspace& workspace) const override {
    const int64_t slices = ceil_div(input_.channels, slice_);
    const int64_t cost = input_.width * slice_ * pool_.window.y.size / 2;
    share_out(workspace.team, output_.batch * output_.height * slices, cost, [&](Interval items, int seat) {
      for (int64_t item = items.first; item < items.end; ++item) {
        const int64_t row = item / slices;
        run_row(workspace, row / output_.height, row % output_.height, item % slices * slice_,
                line_.in(workspace.own(seat)));
      }
    });
  }

 private:
  void run_row(const Workspace& workspace, int64_t n, int64_t y, int64_t first_channel, float* line) const {
    const int64_t channels = std::min(slice_, input_.channels - first_channel);
    const auto& [slide_y, slide_x] = pool_.window;
    const Span down = span_of(slide_y, pool_.pooling, input_.height, y);
    if (down.taps > 0) {
      reduce_({input_.data(workspace) + input_.at(n, down.first_input, 0) + first_channel, input_.pixel_pitch,
               slide_y.dilation * input_.row_pitch, down.taps, line, channels, input_.width, channels});
    }
    for (const Span& across : spans_) {
      float* to = output_.data(workspace) + output_.at(n, y, across.outputs.first) + first_channel;
      const float scale = 1 / static_cast<float>(down.divisor * across.divisor);
      if (down.taps > 0 && across.taps > 0) {
        reduce_({line + across.first_input * channels, slide_x.stride * channels, slide_x.dilation * channels,
                 across.taps, to, output_.pixel_pitch, across.outputs.size(), channels, scale});
        continue;
      }
      const float of_nothing = pool_.pooling == ir::Pooling::max ? -INFINITY : 0 * scale;
      for (int64_t x = 0; x < across.outputs.size(); ++x)
        std::fill_n(to + x * output_.pixel_pitch, channels, of_nothing);
    }
  }

  ir::Pool pool_;
  Image input_;
  Image output_;
  void (*reduce_)(const PoolLine&);
  int64_t slice_;
  Slot<float> line_;
  std::vector<Span> spans_;
};

}  // namespace

std::unique_ptr<Kernel> make_pool(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  return std::make_unique<PoolKernel>(plan, op, *machine.routines);
}

}  // namespace foveal::backend::cpu
