// Convolution tap by tap, each a matrix product over only the pixels where it meets the input. With the dilations of
// a segmentation network a third to eight ninths of the taps are in the padding, and a padded copy of a block's input
// would not fit in the cache.
#include "backend/cpu/conv/conv.h"
#include "backend/cpu/conv/tiling.h"
#include "backend/cpu/taps.h"

namespace foveal::backend::cpu {
namespace {

class DilatedConv final : public Kernel {
 public:
  DilatedConv(const ConvProblem& problem, const DilatedChoice& choice, const Routines& routines)
      : problem_(problem),
        choice_(choice),
        routines_(routines),
        height_(ceil_div(problem.output.height, choice.row_blocks)),
        width_(ceil_div(problem.output.width, choice.column_blocks)),
        depth_(problem.taps() * problem.input.channels),
        panels_(make_panels(routines, 1, problem.output.channels, choice.vectors)),
        bias_(pack_bias(panels_, problem.bias)),
        weights_(pack_weights(panels_, problem.weights)),
        panel_pitch_(height_ * width_ * panels_.front().width),
        sources_(own_.reserve<const float*>(height_ * width_)),
        destinations_(own_.reserve<Destination>(height_ * width_)),
        sums_(own_.reserve<float>(panel_pitch_ * ceil_div(std::ssize(panels_), choice.panel_shares))) {}

  void share_weights(WeightStore& store) override { store.share(weights_, total_width(panels_) * depth_); }

  std::string name() const override {
    return fmt::format("dilated conv, tasks of {}x{} pixels, panels of {}", height_, width_, panels_.front().width);
  }

  void run(const Workspace& workspace) const override {
    const int64_t blocks = problem_.output.batch * choice_.row_blocks * choice_.column_blocks;
    workspace.team.run(blocks * choice_.panel_shares, [&](int64_t task, int seat) {
      const Interval share = piece(std::ssize(panels_), choice_.panel_shares, task % choice_.panel_shares);
      const Block block =
          block_of(problem_.output, choice_.row_blocks, choice_.column_blocks, task / choice_.panel_shares);
      run_block(workspace, block, {panels_.begin() + share.first, panels_.begin() + share.end}, workspace.own(seat));
    });
  }

 private:
  /// This many of the block's input channels stay in the cache for all the panels.
  static constexpr int64_t kMostChannels = 256;

  void run_block(const Workspace& workspace, const Block& block, std::span<const Panel> panels, std::byte* own) const {
    const int64_t pixels = block.y.size() * block.x.size();
    for (const Panel& panel : panels) {
      routines_.spread[0](bias_.get() + panel.column, 0, 1, pixels, panel.width, sums_of(panels, panel, own));
    }
    for (int64_t tap = 0; tap < problem_.taps(); ++tap) add_tap(workspace, block, tap, panels, own);
    Destinations(problem_, workspace).list(block, destinations_.in(own));
    for (const Panel& panel : panels) {
      routines_.finish({{destinations_.in(own), static_cast<size_t>(pixels)},
                        sums_of(panels, panel, own),
                        panel.width,
                        panel.first_channel,
                        panel.channels},
                       problem_.activation);
    }
  }

  float* sums_of(std::span<const Panel> panels, const Panel& panel, std::byte* own) const {
    return sums_.in(own) + (&panel - panels.data()) * panel_pitch_;
  }

  const float* weights_of(const Panel& panel, int64_t tap, int64_t channel) const {
    return weights_.get() + panel.column * depth_ + (tap * problem_.input.channels + channel) * panel.width;
  }

  void add_tap(const Workspace& workspace, const Block& block, int64_t tap, std::span<const Panel> panels,
               std::byte* own) const {
    const Image& input = problem_.input;
    const auto& [down, across] = problem_.window;
    const int64_t top = input_at(down, block.y.first, tap / across.size);
    const int64_t left = input_at(across, block.x.first, tap % across.size);
    const Interval rows = steps_within(top, down.stride, block.y.size(), 0, input.height);
    const Interval columns = steps_within(left, across.stride, block.x.size(), 0, input.width);
    if (rows.size() == 0 || columns.size() == 0) return;
    const float** source = sources_.in(own);
    for (int64_t y = rows.first; y < rows.end; ++y) {
      for (int64_t x = columns.first; x < columns.end; ++x) {
        *source++ = input.data(workspace) + input.at(block.n, top + y * down.stride, left + x * across.stride);
      }
    }

    // Whole rows have their sums next to each other, and make one product.
    const int64_t products = columns.size() == block.x.size() ? 1 : rows.size();
    const int64_t pixels = rows.size() * columns.size() / products;
    for (int64_t channel = 0; channel < input.channels; channel += kMostChannels) {
      const Stretch stretch{channel, std::min(kMostChannels, input.channels - channel)};
      for (const Panel& panel : panels) {
        const float* next = &panel == &panels.back() ? weights_of(panels.front(), tap, channel + stretch.length)
                                                     : weights_of(*(&panel + 1), tap, channel);
        const int64_t tiles = tile_count(routines_, panel.vectors, pixels);
        const int64_t step = ceil_div(panel.width * kFloatBytes, tiles * products);
        for (int64_t i = 0; i < products; ++i) {
          float* sums = sums_of(panels, panel, own) + ((rows.first + i) * block.x.size() + columns.first) * panel.width;
          multiply(
              routines_, panel.vectors, pixels,
              {.rows = sources_.in(own) + i * pixels,
               .stretches = {&stretch, 1},
               .weights = weights_of(panel, tap, channel),
               .start = sums,
               .start_pitch = panel.width,
               .sums = sums,
               .ahead = reinterpret_cast<uintptr_t>(next) + static_cast<uintptr_t>(i * tiles * stretch.length * step),
               .ahead_step = static_cast<uintptr_t>(step)});
        }
      }
    }
  }

  ConvProblem problem_;
  DilatedChoice choice_;
  const Routines& routines_;
  int64_t height_;  ///< of the largest block
  int64_t width_;
  int64_t depth_;
  std::vector<Panel> panels_;
  std::shared_ptr<float> bias_;
  std::shared_ptr<float> weights_;
  int64_t panel_pitch_;
  Slot<const float*> sources_;
  Slot<Destination> destinations_;
  Slot<float> sums_;  ///< [panel][pixel][column]
};

}  // namespace

std::unique_ptr<Kernel> make_conv(const ConvProblem& problem, const DilatedChoice& choice, const Routines& routines) {
  return std::make_unique<DilatedConv>(problem, choice, routines);
}

}  // namespace foveal::backend::cpu
