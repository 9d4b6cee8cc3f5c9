// The cost model: tries each algorithm with each panel width and way to split the work.
#include "backend/cpu/conv/conv.h"
#include "backend/cpu/conv/patch.h"
#include "backend/cpu/conv/tiling.h"
#include "backend/cpu/conv/winograd_scheme.h"

namespace foveal::backend::cpu {
namespace {

constexpr int64_t kMostBlockPixels = 400;
constexpr int64_t kMostBlockTiles = 128;
constexpr double kMostStagedBytes = 16 << 20;

// For each vector: of a copied patch, and of a point in either of Winograd's transforms.
constexpr double kCopyCost = 3;
constexpr double kInputTransformCost = 5;
constexpr double kOutputTransformCost = 4;

template <class... Factors>
double times(Factors... factors) {
  return (static_cast<double>(factors) * ...);
}

/// Numbers of pieces of `count` that make each at most `largest`, including those that the threads divide.
std::vector<int64_t> trial_splits(int64_t count, int64_t largest, int threads) {
  std::vector<int64_t> splits;
  for (const int64_t size : trial_counts(std::min(count, largest))) {
    splits.push_back(ceil_div(count, size));
    splits.push_back(std::min(round_up(splits.back(), threads), count));
  }
  std::ranges::sort(splits);
  splits.erase(std::unique(splits.begin(), splits.end()), splits.end());
  return splits;
}

class Search {
 public:
  Search(const ConvProblem& problem, const Machine& machine)
      : problem_(problem), routines_(*machine.routines), threads_(machine.threads) {}

  ConvChoice run() {
    const int64_t all_vectors =
        ceil_div(problem_.depthwise() ? problem_.groups : problem_.group_outputs(), routines_.lanes);
    for (int vectors = widest_tile(routines_); vectors > 0; --vectors) {
      const int64_t group_panels = ceil_div(all_vectors, vectors);
      if (ceil_div(all_vectors, group_panels) != vectors) continue;  // the same panels as a narrower limit gives
      vectors_ = vectors;
      panels_ = group_panels * (problem_.depthwise() ? 1 : problem_.groups);
      fullness_ = times(all_vectors) / times(group_panels, vectors);
      for (const int64_t shares : trial_counts(std::min<int64_t>(panels_, int64_t{4} * threads_))) {
        try_direct(shares);
        for (const WinogradScheme& scheme : winograd_schemes()) {
          if (scheme.suits(problem_)) try_winograd(scheme, shares);
        }
      }
    }
    return best_;
  }

 private:
  void consider(const ConvChoice& choice, double cost) {
    if (cost >= best_cost_) return;
    best_ = choice;
    best_cost_ = cost;
  }

  /// How many of the widest panels the largest of `shares` amounts to.
  double share_of_panels(int64_t shares) const { return std::max(times(ceil_div(panels_, shares), fullness_), 1.0); }
  double panel_bytes(int64_t depth) const { return times(vectors_, routines_.lanes, depth, kFloatBytes); }

  /// A task's average cost of fetching weights. They stay for the thread's next task if `other_bytes` leave room.
  double weight_fetching(double bytes, double other_bytes, int64_t blocks, int64_t shares) const {
    const double once = bytes * cost::kFarWeight;
    const auto uses = static_cast<double>(std::min(blocks, ceil_div(blocks * shares, threads_)));
    const double lost = std::clamp((bytes + other_bytes) / cost::kCacheBytes - 1, 0.0, 1.0);
    return (once + (uses - 1) * lost * bytes * cost::kFarActivation) / uses;
  }

  void try_direct(int64_t shares) {
    const Image& output = problem_.output;
    for (const int64_t column_blocks : trial_splits(output.width, kMostBlockPixels, threads_)) {
      const int64_t width = ceil_div(output.width, column_blocks);
      for (const int64_t row_blocks : trial_splits(output.height, kMostBlockPixels / width, threads_)) {
        const DirectChoice choice{vectors_, row_blocks, column_blocks, shares};
        consider(choice, direct_cost(choice, ceil_div(output.height, row_blocks), width));
      }
    }
  }

  double direct_cost(const DirectChoice& choice, int64_t height, int64_t width) const {
    constexpr double kRowStart = 100;  // until the processor's prefetcher has found a new row
    const Patch patch(problem_, height, width);
    const int64_t depth = problem_.taps() * problem_.group_inputs();
    const int64_t blocks = problem_.output.batch * choice.row_blocks * choice.column_blocks;
    const double panels = share_of_panels(choice.panel_shares);
    const double input_floats = times(patch.floats()) / times(std::min(problem_.groups, choice.panel_shares));
    const double input_bytes = input_floats * kFloatBytes;
    const double reads = input_bytes > cost::kCacheBytes / 2 ? panels : 1;
    const double arithmetic = panels * cost::product(routines_, vectors_, height * width, depth);
    const double weights = weight_fetching(panels * panel_bytes(depth), input_bytes, blocks, choice.panel_shares);
    const double input = reads * input_bytes * cost::kFarActivation + times(height, kRowStart);
    const double task = patch.copied()
                            ? cost::overlapped(arithmetic, weights) + input + input_floats / routines_.lanes * kCopyCost
                            : cost::overlapped(arithmetic, weights + input);
    return cost::batch(blocks * choice.panel_shares, task, threads_);
  }

  void try_winograd(const WinogradScheme& scheme, int64_t shares) {
    const int64_t depth = problem_.input.channels;
    const int64_t tiles = scheme.tiles(problem_.output);
    const int64_t points = scheme.points() * scheme.points();
    const int64_t filters = std::ssize(scheme.filters) * std::ssize(scheme.filters);
    const double panels = share_of_panels(shares);
    const double weight_bytes = panels * panel_bytes(filters * depth);
    // For one tile, and where it applies one panel.
    const double input_bytes = times(points, round_up(depth, routines_.lanes), kFloatBytes);
    const double product_bytes = panel_bytes(points);
    const double fetching =
        times(scheme.outputs, scheme.stride, scheme.outputs, scheme.stride, depth, kFloatBytes, cost::kFarActivation);
    const double transform_in = times(points, ceil_div(depth, routines_.lanes) + 0.5, kInputTransformCost) + fetching;
    const double transform_out = times(points, vectors_ + 0.5, kOutputTransformCost);

    for (const int64_t blocks : trial_splits(tiles, kMostBlockTiles, threads_)) {
      const int64_t held = ceil_div(tiles, blocks);
      const double bytes = times(held, input_bytes + product_bytes);
      const double spilled =
          std::clamp(bytes / cost::kCacheBytes - 0.75, 0.0, 1.0) * bytes * panels * cost::kFarActivation;
      const double arithmetic = times(panels, points, cost::product(routines_, vectors_, held, depth));
      const double task = cost::overlapped(arithmetic, weight_fetching(weight_bytes, bytes, blocks, shares)) + spilled +
                          times(held, transform_in + panels * transform_out);
      consider(WinogradChoice{scheme.id, vectors_, blocks, shares}, cost::batch(blocks * shares, task, threads_));
    }

    if (shares > 1 || threads_ == 1 || times(tiles, input_bytes + panels * product_bytes) > kMostStagedBytes) return;
    // Between stages, points move from one core's cache to another's: each is written once and read once or more.
    const double moved_in = input_bytes * cost::kFarActivation;
    const double moved_out = product_bytes * cost::kFarActivation;
    const double multiplying =
        cost::overlapped(times(panels, points, cost::product(routines_, vectors_, tiles, depth)),
                         weight_bytes * cost::kFarWeight + times(tiles, panels, moved_in + moved_out));
    consider(WinogradChoice{scheme.id, vectors_, 1, 1, true},
             cost::batch(tiles, transform_in + moved_in, threads_) +
                 cost::batch(panels_ * filters, multiplying / times(panels_, filters), threads_) +
                 cost::batch(tiles * panels_, transform_out + moved_out, threads_));
  }

  const ConvProblem& problem_;
  const Routines& routines_;
  int threads_;
  // The panels on trial: the widest, their number, and their average width as a part of the widest.
  int vectors_ = 1;
  int64_t panels_ = 1;
  double fullness_ = 1;
  ConvChoice best_;
  double best_cost_ = std::numeric_limits<double>::infinity();
};

}  // namespace

ConvChoice choose_conv(const ConvProblem& problem, const Machine& machine) { return Search(problem, machine).run(); }

}  // namespace foveal::backend::cpu
