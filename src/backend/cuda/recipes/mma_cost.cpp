#include <algorithm>
#include <cmath>

#include "backend/cuda/recipes/mma_tile.h"

namespace foveal::backend::cuda {

double mma_cost(const WindowProblem& problem, const MmaTile& tile, const MmaGeometry& geometry,
                const Machine& machine) {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double chunks = real(geometry.chunks);
  const double warps = tile.warps();
  const double steps = real(geometry.steps) * chunks;
  const double products = tile.fragments_m * tile.fragments_n;
  const double fragment_loads = tile.fragments_m + (tile.weights_in_registers != 0 ? 0 : tile.fragments_n / 2);
  const double patch = real(geometry.patch_units) * 16 * chunks;
  const double weights =
      real(geometry.weight_bytes) * chunks * (tile.weights_in_registers != 0 ? std::sqrt(tile.warps_m) : 1);
  const double outputs = tile.pixels() * tile.filters();
  const double rounds = tile.tile_step != 0 ? real(ceil_div(geometry.tiles, tile.tile_step)) : 1;
  const double blocks = real(ceil_div(geometry.blocks, machine.multiprocessors));
  const double resident = real(resident_blocks(tile, geometry, machine));
  const double waves = std::ceil(blocks / resident);
  const double early = std::min<double>(1, (tile.stages - 1) / chunks) * (blocks < resident ? 0.8 : 0.3) / waves;

  const double loading = real(geometry.patch_units) / 32 * chunks * (geometry.is_async ? 4 + 14 / chunks : 70);
  const double instructions = warps * steps * (products + fragment_loads) + loading + outputs * 0.3 + warps * 40;
  const double tensor =
      steps * products * 6.5 * std::ceil(warps * std::min(blocks, resident) / 4) / std::min(blocks, resident);
  const double shared = warps * steps * fragment_loads * 4 + (patch + weights / rounds) / 128 +
                        (tile.split() > 1 ? outputs * tile.split() / 16 : 0);
  const double memory = (patch + weights * (1 - early) / rounds + outputs * 2) / 32;
  const double busy = std::max({tensor, shared, instructions / 4, memory});
  const double alone =
      instructions / warps * 3 + steps * 10 + chunks * (tile.stages > chunks ? 40 : 700.0 / (tile.stages - 1));
  const double total = blocks * rounds * (0.7 * busy + 0.3 * (tensor + shared + instructions / 4 + memory)) +
                       waves * (800 + alone * (0.5 + 0.5 * rounds)) + real(geometry.blocks) * 0.6;
  (void)problem;
  return 0.9 + total / 1750;
}

}  // namespace foveal::backend::cuda
