// The cost model only has to put a good tile among the first ten, which tuning then times. Its rates are those of
// one Hopper multiprocessor, fitted by least squares to the times in FOVEAL_TUNE_LOG, at batches of 1 and 32.
#include <algorithm>
#include <cmath>

#include "backend/cuda/recipes/mma_tile.h"

namespace foveal::backend::cuda {
namespace {

constexpr double kSchedulers = 4;
constexpr double kClocksPerProduct = 6.5;  // of one scheduler's tensor core
constexpr double kClocksPerGroupProduct = 4.1;
constexpr double kSharedBytesPerClock = 128;
constexpr double kL2BytesPerClock = 60;
constexpr double kClocksPerLine = 2;  // of L2, however little of its 128 bytes a patch needs
constexpr double kL2Latency = 370;
constexpr double kBlockLatency = 1200;  // its first loads and its last stores
constexpr double kClocksToLaunchABlock = 0.1;
constexpr double kClocksToJoinASplit = 300;

double real(int64_t value) { return static_cast<double>(value); }

/// What one tile takes.
struct Work {
  Work(const MmaTile& tile, const MmaGeometry& geometry) {
    const double chunks = real(geometry.chunks);
    steps = real(geometry.steps) * chunks;
    products = steps * tile.fragments_m * tile.fragments_n;
    const int staged_pairs = tile.weights_in_registers != 0 ? 0 : tile.fragments_n / 2;
    const bool in_groups = tile.in_groups != 0;
    // A group reads the weights once for its four warps, but again for each fragment of pixels.
    fragment_loads = steps * (tile.fragments_m + staged_pairs * (in_groups ? tile.fragments_m / 4.0 : 1));
    const double issued =
        in_groups ? steps * (3 + tile.fragments_m * (2 + tile.fragments_n / 4.0)) : products + fragment_loads;
    patch_bytes = real(geometry.patch_units) * 16 * chunks;
    lines = geometry.is_async ? patch_bytes / std::min(tile.chunk * 2, 128) : 0;
    // Warps that hold the same weights in registers each load them, partly from L1.
    weight_bytes =
        real(geometry.weight_bytes) * chunks * (tile.weights_in_registers != 0 ? std::cbrt(tile.warps_m) : 1);
    outputs = tile.pixels() * real(geometry.follower_filters > 0 ? geometry.follower_filters : tile.filters());
    const double per_unit = geometry.is_async ? 36 + 14 / chunks : 70;
    instructions = tile.warps() * (issued + 16) + patch_bytes / 16 / 32 * per_unit + outputs * 0.43;
    if (geometry.follower_filters == 0) return;
    const double pairs = tile.fragments_n / 2.0 * real(geometry.follower_filters) / 16;
    follower_products = 2 * pairs * tile.fragments_m;
    fragment_loads += pairs;
    weight_bytes += real(geometry.follower_bytes);
    instructions += tile.warps() * (follower_products + pairs) + tile.pixels() * tile.filters() * 0.2;
  }

  double steps;  // this and the next three are of one warp
  double products;
  double follower_products = 0;
  double fragment_loads;
  double patch_bytes;
  double lines;
  double weight_bytes;
  double outputs;
  double instructions;
};

}  // namespace

double mma_cost(const MmaTile& tile, const MmaGeometry& geometry, const Machine& machine) {
  const Work work(tile, geometry);
  const double chunks = real(geometry.chunks);
  const int ahead = std::max(tile.stages - 1, 1);
  const double warps = tile.warps();
  const double tiles_per_team = tile.tile_step != 0 ? real(ceil_div(geometry.tiles, tile.tile_step)) : 1;
  const double tiles_per_block = tile.tile_step != 0 ? real(ceil_div(geometry.tiles * tile.teams, tile.tile_step)) : 1;
  const double blocks = real(ceil_div(geometry.blocks, machine.multiprocessors));
  const double resident = real(resident_blocks(tile, geometry, machine));
  const double together = std::min(blocks, resident);
  const double waves = std::max(1.0, (std::ceil(blocks / resident) + blocks / resident) / 2);  // they overlap

  // The clocks for which one tile occupies each unit. Weights come during the layer before if there is room for both.
  const double prefetched = std::min<double>(1, ahead / chunks) * (blocks < resident ? 0.85 : 0.5) / waves;
  const double weights = work.weight_bytes / tiles_per_block;
  const double partials = tile.split() > 1 ? work.outputs * tile.split() * 8 : 0;
  const double per_product = tile.in_groups != 0 ? kClocksPerGroupProduct + 6.0 / tile.fragments_n : kClocksPerProduct;
  const double tensor = (work.products * per_product + work.follower_products * kClocksPerProduct) *
                        std::ceil(warps * together / kSchedulers) / together;
  const double shared =
      (warps * work.fragment_loads * 512 + work.patch_bytes + weights + partials) / kSharedBytesPerClock;
  const double issue = work.instructions / kSchedulers;
  const double memory = (work.patch_bytes + weights * (1 - prefetched) + work.outputs * 2) / kL2BytesPerClock +
                        work.lines * kClocksPerLine;
  // The units overlap only in part.
  const double busy = 0.75 * std::max({tensor, shared, issue, memory}) + 0.25 * (tensor + shared + issue + memory);

  // What a warp would take with the multiprocessor to itself. Each wave of blocks pays it once.
  const double per_chunk = 60 + (tile.stages > chunks ? 0 : kL2Latency / ahead);
  const double alone = work.instructions / warps * 1.15 + work.steps * (tile.in_groups != 0 ? 20 : 2) +
                       chunks * per_chunk + (tile.split() > 1 ? kClocksToJoinASplit : 0) + 120;
  return blocks * tiles_per_block * busy + waves * (kBlockLatency + alone * (0.15 + 0.85 * tiles_per_team)) +
         real(geometry.blocks) * kClocksToLaunchABlock;
}

}  // namespace foveal::backend::cuda
