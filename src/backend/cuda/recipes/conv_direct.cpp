#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

struct DirectTile {
  int pixels;
  int filters;
  int rows;  ///< pixels per thread
  int depth;

  int threads() const { return pixels / rows * filters / 4; }
};

int64_t blocks_of(const WindowProblem& problem, const DirectTile& tile) {
  return ceil_div(problem.pixels(), tile.pixels) * ceil_div(problem.filters, tile.filters) * problem.groups;
}

int64_t slabs_of(const WindowProblem& problem, const DirectTile& tile) {
  return ceil_div(problem.taps() * problem.channels, tile.depth);
}

/// In clocks: each slab costs a round trip to L2 or its instructions, whichever is more.
double cost_of(const WindowProblem& problem, const DirectTile& tile, const Machine& machine) {
  const int64_t gathered =
      ceil_div(tile.pixels * tile.depth, 4 * tile.threads()) * (problem.loads_vectors(4) ? 30 : 100);
  const int64_t instructions = tile.depth * (4 * tile.rows + 4 + tile.rows) + gathered;
  const int64_t warps = ceil_div(ceil_div(blocks_of(problem, tile), machine.multiprocessors) * tile.threads(), 128);
  return static_cast<double>(slabs_of(problem, tile) * (instructions * (warps + 1) + 400 * ceil_div(warps, 8)));
}

std::vector<Choice> direct_candidates(const WindowProblem& problem, const Machine& machine) {
  Shortlist<DirectTile> shortlist;
  for (const int pixels : {8, 16, 32, 64, 128}) {
    for (const int filters : {4, 16, 32, 64}) {
      for (const int rows : {1, 2, 4, 8}) {
        for (const int depth : {16, 32}) {
          const DirectTile tile = {pixels, filters, rows, depth};
          if (tile.threads() < 64 || tile.threads() > 256 || pixels * depth > 16 * tile.threads()) continue;
          shortlist.add(tile, cost_of(problem, tile, machine));
        }
      }
    }
  }
  return std::move(shortlist).best(6, [](const DirectTile& a, const DirectTile& b) {
    return a.pixels == b.pixels && a.filters == b.filters ? 1.1 : 1.0;
  });
}

void pack(const WindowProblem& problem, const DirectTile& tile, float* packed) {
  const int64_t rows = 1 + slabs_of(problem, tile) * tile.depth;
  const int64_t blocks = ceil_div(problem.filters, tile.filters);
  for (int64_t filter = 0; filter < problem.groups * problem.filters; ++filter) {
    const int64_t own = filter % problem.filters;
    float* column =
        packed + (filter / problem.filters * blocks + own / tile.filters) * rows * tile.filters + own % tile.filters;
    column[0] = problem.conv->bias.real_at(filter);
    const float* weight = problem.weights_of(filter);
    for (int64_t channel = 0; channel < problem.channels; ++channel) {
      for (int64_t tap = 0; tap < problem.taps(); ++tap)
        column[(1 + tap * problem.channels + channel) * tile.filters] = *weight++;
    }
  }
}

Kernel build(const WindowProblem& problem, const DirectTile& tile) {
  Source source(problem.plan, problem.op);
  problem.describe(source, 4);
  source.set("kTileM", tile.pixels);
  source.set("kTileN", tile.filters);
  source.set("kRows", tile.rows);
  source.set("kDepth", tile.depth);
  source.set_flag("kLoadsQuads", problem.channels % 4 == 0 && problem.loads_vectors(4));
  Kernel kernel = source.finish({"conv_direct.cuh", "conv_direct<P, Body>", tile.threads()});
  kernel.name = fmt::format("conv fp32 {}x{}x{}, {} rows", tile.pixels, tile.filters, tile.depth, tile.rows);
  kernel.blocks = blocks_of(problem, tile);
  kernel.weight_bytes = sizeof(float) * static_cast<size_t>(problem.groups * round_up(problem.filters, tile.filters) *
                                                            (1 + slabs_of(problem, tile) * tile.depth));
  kernel.pack = [=](std::byte* packed) { pack(problem, tile, reinterpret_cast<float*>(packed)); };
  return kernel;
}

}  // namespace

Recipe conv_direct_recipe(const WindowProblem& problem, const Machine& machine) {
  return {[=] { return direct_candidates(problem, machine); },
          [=](const Choice& choice) { return build(problem, choice.as<DirectTile>()); }};
}

}  // namespace foveal::backend::cuda
