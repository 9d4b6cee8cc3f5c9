// Direct convolution: a matrix product whose rows are pointers into the input.
#include "backend/cpu/conv/conv.h"
#include "backend/cpu/conv/lookahead.h"
#include "backend/cpu/conv/patch.h"
#include "backend/cpu/conv/tiling.h"

namespace foveal::backend::cpu {
namespace {

/// Deep sums are cut so that a piece's weights, and the next's as they arrive, stay near the core.
constexpr int64_t kPieceBytes = int64_t{128} * 1024;

class DirectConv final : public Kernel {
 public:
  DirectConv(const ConvProblem& problem, const DirectChoice& choice, const Routines& routines)
      : problem_(problem),
        choice_(choice),
        routines_(routines),
        height_(ceil_div(problem.output.height, choice.row_blocks)),
        width_(ceil_div(problem.output.width, choice.column_blocks)),
        patch_(problem, height_, width_, choice.bf16 ? &routines.bf16 : nullptr),
        tap_depth_(words_for(problem.group_inputs(), choice.bf16)),
        depth_(problem.taps() * tap_depth_),
        panels_(make_panels(routines, problem.groups, problem.group_outputs(), choice.vectors)),
        bias_(pack_bias(panels_, problem.bias)),
        weights_(pack_weights(panels_, problem.weights)) {
    if (choice.bf16) weights_ = paired_weights(panels_, weights_.get(), problem.taps(), problem.group_inputs());
    cut_depth();
    const int64_t pixels = height_ * width_;
    copy_ = own_.reserve<float>(patch_.copied() ? patch_.floats() : 0);
    sources_ = own_.reserve<const float*>(pixels);
    destinations_ = own_.reserve<Destination>(pixels);
    sums_ = own_.reserve<float>(pixels * panels_.front().width);
  }

  void share_weights(WeightStore& store) override { store.share(weights_, total_width(panels_) * depth_); }

  std::string name() const override {
    return fmt::format("direct conv, tasks of {}x{} pixels, panels of {}", height_, width_, panels_.front().width);
  }

  bool in_bf16() const override { return choice_.bf16; }

  void run(const Workspace& workspace) const override {
    const int64_t blocks = problem_.output.batch * choice_.row_blocks * choice_.column_blocks;
    workspace.team.run(blocks * choice_.panel_shares, [&](int64_t task, int seat) {
      const Interval share = piece(std::ssize(panels_), choice_.panel_shares, task / blocks);
      const std::span<const Panel> panels(panels_.begin() + share.first, panels_.begin() + share.end);
      const Block block = block_at(task % blocks);
      if (is_spare(problem_.output, block, workspace)) return;
      Lookahead lookahead;
      if (blocks > 1) lookahead.add_input(problem_, workspace, block_at((task + 1) % blocks));
      lookahead.pace(share.size() * std::ssize(pieces_) *
                     tile_count(routines_, panels.back().vectors, block.y.size() * block.x.size()));
      run_block(workspace, block, panels, lookahead, workspace.own(seat));
    });
  }

 private:
  struct Piece {
    std::vector<Stretch> stretches;
    int64_t depth = 0;
  };

  /// Taps that are neighbours in memory make one stretch, which matters where there are few channels.
  void cut_depth() {
    const int64_t count = ceil_div(depth_ * panels_.front().width * kFloatBytes, kPieceBytes);
    const int64_t limit = ceil_div(depth_, count);
    pieces_.emplace_back();
    for (int64_t tap = 0; tap < problem_.taps(); ++tap) {
      int64_t offset = patch_.tap_offset(tap / problem_.window.x.size, tap % problem_.window.x.size);
      for (int64_t left = tap_depth_; left > 0;) {
        if (pieces_.back().depth == limit) pieces_.emplace_back();
        auto& [stretches, depth] = pieces_.back();
        const int64_t length = std::min(left, limit - depth);
        if (stretches.empty() || stretches.back().offset + stretches.back().length != offset) {
          stretches.push_back({offset, 0});
        }
        stretches.back().length += length;
        depth += length;
        offset += length;
        left -= length;
      }
    }
  }

  Block block_at(int64_t i) const { return block_of(problem_.output, choice_.row_blocks, choice_.column_blocks, i); }

  Interval channels_read(std::span<const Panel> panels) const {
    return {panels.front().group * problem_.group_inputs(), (panels.back().group + 1) * problem_.group_inputs()};
  }

  void run_block(const Workspace& workspace, const Block& block, std::span<const Panel> panels, Lookahead& lookahead,
                 std::byte* own) const {
    const int64_t pixels = block.y.size() * block.x.size();
    const std::span sources(sources_.in(own), static_cast<size_t>(pixels));
    patch_.prepare(problem_.input.data(workspace), block, channels_read(panels), copy_.in(own), sources.data());
    Destinations(problem_, workspace).list(block, destinations_.in(own));
    int64_t group = 0;
    for (const Panel& panel : panels) {
      if (panel.group != group) {
        for (const float*& source : sources) source += (panel.group - group) * tap_depth_;
        group = panel.group;
      }
      run_panel(panel, pixels, lookahead, own);
    }
  }

  void run_panel(const Panel& panel, int64_t pixels, Lookahead& lookahead, std::byte* own) const {
    const int64_t tiles = tile_count(routines_, panel.vectors, pixels);
    const int64_t height = pixels / tiles;
    const int64_t taller = pixels % tiles;
    const auto& by_height = tiles_of(routines_, choice_.bf16)[static_cast<size_t>(panel.vectors - 1)];
    Product product{.weights = weights_.get() + panel.column * depth_,
                    .ahead_step = static_cast<uintptr_t>(ceil_div(panel.width * kFloatBytes, tiles))};
    for (const Piece& part : pieces_) {
      const bool first = &part == &pieces_.front();
      const float* next_weights = product.weights + part.depth * panel.width;
      product.stretches = part.stretches;
      product.start_pitch = first ? 0 : panel.width;
      product.ahead = reinterpret_cast<uintptr_t>(next_weights);
      Interval rows;
      for (int64_t tile = 0; tile < tiles; ++tile) {
        rows = {rows.end, rows.end + height + (tile < taller ? 1 : 0)};
        product.rows = sources_.in(own) + rows.first;
        product.sums = sums_.in(own) + (pieces_.size() == 1 ? 0 : rows.first * panel.width);
        product.start = first ? bias_.get() + panel.column : product.sums;
        lookahead.step();
        by_height[static_cast<size_t>(rows.size() - 1)](product);
        product.ahead += static_cast<uintptr_t>(part.depth) * product.ahead_step;
        if (&part == &pieces_.back()) finish(panel, rows, product.sums, own);
      }
      product.weights = next_weights;
    }
  }

  void finish(const Panel& panel, Interval rows, const float* sums, std::byte* own) const {
    const Destination* pixels = destinations_.in(own);
    routines_.finish({{pixels + rows.first, pixels + rows.end}, sums, panel.width, panel.first_channel, panel.channels},
                     problem_.activation);
  }

  ConvProblem problem_;
  DirectChoice choice_;
  const Routines& routines_;
  int64_t height_;  ///< of the largest block
  int64_t width_;
  Patch patch_;
  int64_t tap_depth_;  ///< this and all depths count a pair of BF16 as one
  int64_t depth_;
  std::vector<Panel> panels_;
  std::shared_ptr<float> bias_;
  std::shared_ptr<float> weights_;
  std::vector<Piece> pieces_;
  Slot<float> copy_;
  Slot<const float*> sources_;
  Slot<Destination> destinations_;
  Slot<float> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_conv(const ConvProblem& problem, const DirectChoice& choice, const Routines& routines) {
  return std::make_unique<DirectConv>(problem, choice, routines);
}

}  // namespace foveal::backend::cpu
