// The configurations of kernels/conv_mma.cuh.
#pragma once

#include "backend/cuda/recipes/window_problem.h"

namespace foveal::backend::cuda {

/// What is chosen. The kernel's constants of the same names say what each means.
struct MmaTile {
  int images, height, width;
  int warps_m, warps_n;
  int split_rows, split_channels;
  int fragments_m, fragments_n;
  int chunk;
  int stages;
  int weights_in_registers;
  int tile_step;  ///< the teams that share out the tiles, or 0 where a block computes one
  int in_groups;
  int teams = 1;

  int split() const { return split_rows * split_channels; }
  int warps() const { return warps_m * warps_n * split(); }  ///< of one team
  int threads() const { return teams * warps() * 32; }
  int pixels() const { return warps_m * fragments_m * 16; }
  int filters() const { return warps_n * fragments_n * 8; }
};

/// The channels that an image's pixels are padded to where it is folded (see kernels/patch.cuh), or else 0.
int fold_of(const WindowProblem& problem);
/// The channels of one tap, which for a folded image are a row of the window.
int64_t depth_of(const WindowProblem& problem);

/// A window as it slides over a patch for `outputs` outputs, which leaves out what lies under none of their taps.
ir::Slide slide_in_patch(ir::Slide slide, int64_t outputs);
int64_t patch_extent(const ir::Slide& slide, int64_t outputs);

/// How the weights of a problem's follower lie: its filter blocks are the slabs of kernels/follower.cuh.
MmaTile slab_of(const WindowProblem& problem);

/// What follows from a tile.
struct MmaGeometry {
  MmaGeometry(const WindowProblem& problem, const MmaTile& tile);

  int fold;
  bool is_async;
  int64_t chunks;
  int64_t steps;  ///< of one warp in one chunk
  int64_t tiles;
  int64_t filter_blocks;  ///< in one group
  int64_t blocks;

  int64_t patch_height;
  int64_t patch_width;
  int64_t patch_units;
  int64_t slot_bytes;
  int64_t row_bytes;
  int64_t image_bytes;
  int64_t patch_bytes;
  int64_t weight_bytes;  ///< of one chunk
  int64_t partials_offset = 0;
  int64_t follower_filters = 0;  ///< in whole slabs
  int64_t follower_offset = 0;
  int64_t follower_bytes = 0;
  int64_t barriers_offset;
  int64_t shared_bytes;
  int64_t registers;  ///< an estimate
};

/// How many blocks fit one multiprocessor at once.
int64_t resident_blocks(const MmaTile& tile, const MmaGeometry& geometry, const Machine& machine);
/// An estimate of the layer's time in a whole network, in clocks.
double mma_cost(const MmaTile& tile, const MmaGeometry& geometry, const Machine& machine);
/// The tiles worth timing, best first.
std::vector<Choice> mma_candidates(const WindowProblem& problem, const Machine& machine);
/// The tile with the least need of shared memory.
MmaTile smallest_tile(const WindowProblem& problem);

}  // namespace foveal::backend::cuda
