// Winograd convolution in three stages: tiles of input become points, each point has a matrix product of its own,
// and the products become tiles of output.
#include "backend/cpu/conv/conv.h"
#include "backend/cpu/conv/lookahead.h"
#include "backend/cpu/conv/tiling.h"
#include "backend/cpu/conv/winograd_scheme.h"

namespace foveal::backend::cpu {
namespace {

constexpr size_t kMaxPoints = 9;
constexpr size_t kMaxOutputs = 4;

/// An odd number of cache lines, so that the points of a tile do not compete for one set of the cache.
int64_t spread_pitch(int64_t floats) { return (ceil_div(floats, kMaxLanes) | 1) * kMaxLanes; }

class WinogradConv final : public Kernel {
 public:
  WinogradConv(const ConvProblem& problem, const WinogradChoice& choice, const Routines& routines)
      : problem_(problem),
        choice_(choice),
        routines_(routines),
        scheme_(winograd_schemes()[static_cast<size_t>(choice.scheme)]),
        transforms_(routines.winograd[static_cast<size_t>(choice.scheme)]),
        panels_(make_panels(routines, 1, problem.output.channels, choice.vectors)),
        tiles_(scheme_.tiles(problem.output)),
        filters_(std::ssize(scheme_.filters) * std::ssize(scheme_.filters)),
        depth_(words_for(problem.input.channels, choice.bf16)),
        tile_pitch_(round_up(depth_, routines.lanes)),
        bias_(pack_bias(panels_, problem.bias)),
        zeros_(allocate_floats(std::max(round_up(problem.input.channels, routines.lanes), panels_.front().width))),
        weights_(allocate_floats(total_width(panels_) * filters_ * problem.input.channels)) {
    for (const Panel& panel : panels_) {
      transform_weights(routines, scheme_, problem.weights, panel,
                        weights_.get() + panel.column * filters_ * problem.input.channels);
    }
    if (choice.bf16) weights_ = paired_weights(panels_, weights_.get(), filters_, problem.input.channels);
    const int64_t held = choice.staged ? tiles_ : ceil_div(tiles_, choice.tile_blocks);
    const int64_t points = scheme_.points() * scheme_.points();
    input_pitch_ = spread_pitch(held * tile_pitch_);
    product_pitch_ = spread_pitch(held * panels_.front().width);
    panel_pitch_ = points * product_pitch_;
    ScratchLayout& layout = choice.staged ? shared_ : own_;
    inputs_ = layout.reserve<float>(points * input_pitch_);
    products_ = layout.reserve<float>(panel_pitch_ * (choice.staged ? std::ssize(panels_) : 1));
    if (choice.bf16) unpaired_ = own_.reserve<float>(points * spread_pitch(problem.input.channels));
    rows_ = own_.reserve<const float*>(held);
    pixels_ = own_.reserve<float>(scheme_.outputs * scheme_.outputs * panels_.front().width);
  }

  void share_weights(WeightStore& store) override { store.share(weights_, total_width(panels_) * filters_ * depth_); }

  std::string name() const override {
    return fmt::format("Winograd F({0}x{0}, {1}x{1}){2}, {3} of {4} tiles, panels of {5}", scheme_.outputs,
                       scheme_.taps, scheme_.stride == 2 ? " at stride 2" : "", choice_.staged ? "stages" : "tasks",
                       ceil_div(tiles_, choice_.tile_blocks), panels_.front().width);
  }

  bool in_bf16() const override { return choice_.bf16; }

  void run(const Workspace& workspace) const override {
    if (choice_.staged) return run_in_stages(workspace);
    workspace.team.run(choice_.tile_blocks * choice_.panel_shares, [&](int64_t task, int seat) {
      const Interval tiles = needed_of(piece(tiles_, choice_.tile_blocks, task % choice_.tile_blocks), workspace);
      if (tiles.size() == 0) return;
      const Interval share = piece(std::ssize(panels_), choice_.panel_shares, task / choice_.tile_blocks);
      std::byte* own = workspace.own(seat);
      transform_inputs(workspace, tiles, inputs_.in(own), own);
      Lookahead lookahead = plan_lookahead(workspace, task % choice_.tile_blocks, share);
      for (int64_t i = share.first; i < share.end; ++i) {
        const Panel& panel = panels_[static_cast<size_t>(i)];
        multiply_points(panel, {0, filters_}, tiles.size(), inputs_.in(own), products_.in(own), lookahead, own);
        transform_outputs(workspace, panel, tiles, products_.in(own), own);
      }
    });
  }

 private:
  struct Corner {
    int64_t n;
    int64_t y;
    int64_t x;
  };

  void run_in_stages(const Workspace& workspace) const {
    float* inputs = inputs_.in(workspace.scratch);
    const auto products = [&](size_t panel, int64_t tile) {
      return products_.in(workspace.scratch) + static_cast<int64_t>(panel) * panel_pitch_ + tile * panels_[panel].width;
    };
    const int64_t points = scheme_.points() * scheme_.points();
    const int64_t panels = std::ssize(panels_);
    share_out(workspace.team, tiles_, 4 * points * tile_pitch_, [&](Interval tiles, int seat) {
      transform_inputs(workspace, tiles, inputs + tiles.first * tile_pitch_, workspace.own(seat));
    });
    workspace.team.run(panels * filters_, [&](int64_t task, int seat) {
      const auto panel = static_cast<size_t>(task / filters_);
      const int64_t filter = task % filters_;
      Lookahead nothing;
      multiply_points(panels_[panel], {filter, filter + 1}, tiles_, inputs, products(panel, 0), nothing,
                      workspace.own(seat));
    });
    share_out(workspace.team, tiles_ * panels, 4 * points * panels_.front().width, [&](Interval items, int seat) {
      for (int64_t i = items.first; i < items.end; ++i) {
        const auto panel = static_cast<size_t>(i % panels);
        const int64_t tile = i / panels;
        transform_outputs(workspace, panels_[panel], {tile, tile + 1}, products(panel, tile), workspace.own(seat));
      }
    });
  }

  float* weights_of(const Panel& panel, int64_t filter) const {
    return weights_.get() + (panel.column * filters_ + filter * panel.width) * depth_;
  }

  /// A tile's first output pixel.
  Corner corner(int64_t tile) const {
    const int64_t across = ceil_div(problem_.output.width, scheme_.outputs);
    const int64_t down = ceil_div(problem_.output.height, scheme_.outputs);
    return {tile / across / down, tile / across % down * scheme_.outputs, tile % across * scheme_.outputs};
  }

  void advance(Corner& at) const {
    at.x += scheme_.outputs;
    if (at.x >= problem_.output.width) at = {at.n, at.y + scheme_.outputs, 0};
    if (at.y >= problem_.output.height) at = {at.n + 1, 0, 0};
  }

  /// Leaves off the spare tiles at each end.
  Interval needed_of(Interval tiles, const Workspace& workspace) const {
    const Image& output = problem_.output;
    const auto is_spare_tile = [&](int64_t tile) {
      const auto [n, y, x] = corner(tile);
      return is_spare(output, {n, {y, std::min(y + scheme_.outputs, output.height)}, {x, x + 1}}, workspace);
    };
    while (tiles.size() > 0 && is_spare_tile(tiles.first)) ++tiles.first;
    while (tiles.size() > 0 && is_spare_tile(tiles.end - 1)) --tiles.end;
    return tiles;
  }

  /// Calls `visit` with the outputs of each row of tiles.
  template <class Visit>
  void for_each_strip(Interval tiles, const Visit& visit) const {
    while (tiles.size() > 0) {
      const Corner at = corner(tiles.first);
      const int64_t count = std::min(tiles.size(), ceil_div(problem_.output.width - at.x, scheme_.outputs));
      visit(Block{at.n, {at.y, at.y + scheme_.outputs}, {at.x, at.x + count * scheme_.outputs}});
      tiles.first += count;
    }
  }

  /// This block's outputs, and the inputs of the next, which the same thread will most likely take.
  Lookahead plan_lookahead(const Workspace& workspace, int64_t block, Interval share) const {
    const Panel& last = panels_[static_cast<size_t>(share.end - 1)];
    const Interval channels{panels_[static_cast<size_t>(share.first)].first_channel,
                            last.first_channel + last.channels};
    Lookahead lookahead;
    for_each_strip(piece(tiles_, choice_.tile_blocks, block),
                   [&](const Block& strip) { lookahead.add_output(problem_, workspace, strip, channels); });
    if (block + 1 < choice_.tile_blocks) {
      for_each_strip(piece(tiles_, choice_.tile_blocks, block + 1),
                     [&](const Block& strip) { lookahead.add_input(problem_, workspace, strip); });
    }
    lookahead.pace(share.size() * scheme_.points() * scheme_.points());
    return lookahead;
  }

  void transform_inputs(const Workspace& workspace, Interval tiles, float* to, std::byte* own) const {
    const Image input = problem_.input;
    const float* data = input.data(workspace);
    const int64_t points = scheme_.points();
    std::array<const float*, kMaxPoints * kMaxPoints> pixels{};
    Corner at = corner(tiles.first);
    for (int64_t tile = 0; tile < tiles.size(); ++tile, advance(at)) {
      const int64_t top = at.y * scheme_.stride - problem_.window.y.pad_before;
      const int64_t left = at.x * scheme_.stride - problem_.window.x.pad_before;
      const Interval rows{std::max<int64_t>(-top, 0), std::min(points, input.height - top)};
      const Interval columns{std::max<int64_t>(-left, 0), std::min(points, input.width - left)};
      if (rows.size() < points || columns.size() < points) pixels.fill(zeros_.get());
      for (int64_t y = rows.first; y < rows.end; ++y) {
        const int64_t row = input.at(at.n, top + y, left);
        for (int64_t x = columns.first; x < columns.end; ++x)
          pixels.data()[y * points + x] = data + (row + x * input.pixel_pitch);
      }
      float* own_points = to + tile * tile_pitch_;
      if (!choice_.bf16) {
        transforms_.input(pixels.data(), input.channels, own_points, input_pitch_);
        continue;
      }
      const int64_t pitch = spread_pitch(input.channels);
      transforms_.input(pixels.data(), input.channels, unpaired_.in(own), pitch);
      routines_.bf16.pair_up({unpaired_.in(own), pitch, points * points, input.channels, own_points, input_pitch_});
    }
  }

  void multiply_points(const Panel& panel, Interval filters, int64_t tiles, const float* inputs, float* products,
                       Lookahead& lookahead, std::byte* own) const {
    for (int64_t tile = 0; tile < tiles; ++tile) rows_.in(own)[tile] = inputs + tile * tile_pitch_;
    const int64_t passes = tile_count(routines_, panel.vectors, tiles);
    const int64_t side = std::ssize(scheme_.filters);
    Stretch stretch{.length = depth_};
    Product product{.rows = rows_.in(own), .stretches = {&stretch, 1}, .start = zeros_.get()};
    for (int64_t filter = filters.first; filter < filters.end; ++filter) {
      const Interval down = scheme_.points_of(filter / side);
      const Interval across = scheme_.points_of(filter % side);
      product.weights = weights_of(panel, filter);
      product.ahead = reinterpret_cast<uintptr_t>(weights_of(panel, filter + 1));
      product.ahead_step =
          static_cast<uintptr_t>(ceil_div(panel.width * kFloatBytes, passes * down.size() * across.size()));
      for (int64_t y = down.first; y < down.end; ++y) {
        for (int64_t x = across.first; x < across.end; ++x) {
          const int64_t point = y * scheme_.points() + x;
          stretch.offset = point * input_pitch_;
          product.sums = products + point * product_pitch_;
          lookahead.step();
          multiply(routines_, panel.vectors, tiles, product, choice_.bf16);
          product.ahead += static_cast<uintptr_t>(passes * depth_) * product.ahead_step;
        }
      }
    }
  }

  void transform_outputs(const Workspace& workspace, const Panel& panel, Interval tiles, const float* products,
                         std::byte* own) const {
    const Destinations destinations(problem_, workspace);
    const int64_t side = scheme_.outputs;
    std::array<Destination, kMaxOutputs * kMaxOutputs> pixels{};
    const auto finish = [&](int64_t first, int64_t count) {
      routines_.finish({{pixels.data() + first, static_cast<size_t>(count)},
                        pixels_.in(own) + first * panel.width,
                        panel.width,
                        panel.first_channel,
                        panel.channels},
                       problem_.activation);
    };
    Corner at = corner(tiles.first);
    for (int64_t tile = 0; tile < tiles.size(); ++tile, advance(at)) {
      transforms_.output(products + tile * panel.width, product_pitch_, panel.width, bias_.get() + panel.column,
                         pixels_.in(own));
      const int64_t height = std::min(side, problem_.output.height - at.y);
      const int64_t width = std::min(side, problem_.output.width - at.x);
      for (int64_t y = 0; y < height; ++y) {
        destinations.list(at.n, at.y + y, at.x, width, pixels.data() + y * side);
        if (width < side) finish(y * side, width);
      }
      if (width == side) finish(0, height * side);
    }
  }

  ConvProblem problem_;
  WinogradChoice choice_;
  const Routines& routines_;
  const WinogradScheme& scheme_;
  WinogradRoutines transforms_;
  std::vector<Panel> panels_;
  int64_t tiles_;
  int64_t filters_;
  int64_t depth_;  ///< the input channels, or their pairs in BF16
  int64_t tile_pitch_;
  std::shared_ptr<float> bias_;
  std::shared_ptr<float> zeros_;
  std::shared_ptr<float> weights_;  ///< [panel][filter][input channel][column]
  Slot<float> inputs_;              ///< [point][tile][input channel]
  Slot<float> products_;            ///< [panel, if staged][point][tile][column]
  int64_t input_pitch_;             ///< from one point to the next
  int64_t product_pitch_;
  int64_t panel_pitch_;
  Slot<float> unpaired_;  ///< one tile's points, before they are rounded to BF16
  Slot<const float*> rows_;
  Slot<float> pixels_;
};

}  // namespace

std::unique_ptr<Kernel> make_conv(const ConvProblem& problem, const WinogradChoice& choice, const Routines& routines) {
  return std::make_unique<WinogradConv>(problem, choice, routines);
}

}  // namespace foveal::backend::cpu
