#include "backend/cuda/recipes/mma_tile.h"

#include <algorithm>

#include "backend/cuda/kernels/launch.h"

namespace foveal::backend::cuda {
namespace {

constexpr int64_t kBankBytes = 128;

/// The least pitch from `bytes` for which `times` pitches end in the same bank as `run` bytes do, if there is one.
int64_t continuing_pitch(int64_t bytes, int64_t times, int64_t run) {
  for (int64_t pitch = bytes; pitch < bytes + kBankBytes; pitch += 16) {
    if ((pitch * times - run) % kBankBytes == 0) return pitch;
  }
  return bytes;
}

}  // namespace

int fold_of(const WindowProblem& problem) {
  const ir::Slide& across = problem.window.x;
  if (problem.channels > 4 || across.dilation != 1 || across.size == 1 || across.size > 32) return 0;
  return across.stride % 2 == 0 ? 4 : 8;  // each row of a fragment must start on 16 bytes
}

int64_t depth_of(const WindowProblem& problem) {
  const int fold = fold_of(problem);
  return round_up(fold != 0 ? fold * problem.window.x.size : problem.channels, 16);
}

ir::Slide slide_in_patch(ir::Slide slide, int64_t outputs) {
  slide.dilation = std::min(slide.dilation, (outputs - 1) * slide.stride + 1);
  return slide;
}

int64_t patch_extent(const ir::Slide& slide, int64_t outputs) {
  return (outputs - 1) * slide.stride + slide_in_patch(slide, outputs).span();
}

MmaTile smallest_tile(const WindowProblem& problem) {
  const int fragments_n = problem.follower != nullptr ? static_cast<int>(problem.filters / 8) : 2;
  const int chunk = fold_of(problem) != 0 ? static_cast<int>(depth_of(problem)) : 16;
  return {1, 1, 1, 1, 1, 1, 1, 1, fragments_n, chunk, 2, 0, 0, 0};
}

MmaTile slab_of(const WindowProblem& problem) {
  MmaTile slab = smallest_tile(problem);
  slab.fragments_n = round_up(problem.follower_filters(), 16) % 32 == 0 ? 4 : 2;
  slab.chunk = static_cast<int>(problem.filters);
  return slab;
}

MmaGeometry::MmaGeometry(const WindowProblem& problem, const MmaTile& tile) : fold(fold_of(problem)) {
  const auto& [down, across] = problem.window;
  is_async = fold == 0 && problem.input_type() == DType::f16 && problem.loads_vectors(8);
  chunks = ceil_div(depth_of(problem), tile.chunk);
  steps = down.size * (fold != 0 ? 1 : across.size) * (tile.chunk / 16) / tile.split();
  tiles = ceil_div(problem.images, tile.images) * ceil_div(problem.out_height, tile.height) *
          ceil_div(problem.out_width, tile.width);
  filter_blocks = ceil_div(problem.filters, tile.filters());
  blocks = (tile.tile_step != 0 ? tile.tile_step / tile.teams : tiles) * filter_blocks * problem.groups;

  patch_height = patch_extent(down, tile.height);
  if (fold != 0) {
    slot_bytes = across.stride * fold * 2;
    patch_width = ((tile.width - 1) * slot_bytes + tile.chunk * 2) / 16;
    patch_units = tile.images * patch_height * patch_width;
    row_bytes = patch_width * 16;
  } else {
    slot_bytes = tile.chunk * 2 + 16;
    patch_width = patch_extent(across, tile.width);
    patch_units = tile.images * patch_height * patch_width * (tile.chunk / 8);
    row_bytes = round_up(patch_width, across.stride) * slot_bytes;
  }
  // A fragment's 8 rows may run over the end of a row or an image of the tile: the banks then go on in step.
  if (tile.width % 8 != 0 && tile.height > 1)
    row_bytes = continuing_pitch(row_bytes, down.stride, tile.width * slot_bytes);
  image_bytes = patch_height * row_bytes;
  if (tile.images > 1) image_bytes = continuing_pitch(image_bytes, 1, tile.height * tile.width * slot_bytes);
  patch_bytes = round_up(tile.images * image_bytes, kBankBytes);
  weight_bytes = steps * tile.split() * tile.filters() * 32;

  const int64_t buffers = tile.tile_step != 0 ? tile.stages : std::min<int64_t>(tile.stages, chunks);
  const int64_t weight_buffers = tile.weights_in_registers != 0 ? 0 : std::min(buffers, chunks);
  shared_bytes = tile.teams * buffers * patch_bytes + weight_buffers * weight_bytes;
  if (tile.split() > 1) {
    // Room of their own saves a barrier, where it is cheap.
    const int64_t partials = int64_t{4} * tile.split() * tile.pixels() * tile.filters();
    if (partials <= 16384 && shared_bytes + partials <= 49152) partials_offset = shared_bytes;
    shared_bytes = std::max(shared_bytes, partials_offset + partials);
  }

  if (problem.follower != nullptr) {
    follower_filters = round_up(problem.follower_filters(), 16);
    follower_offset = shared_bytes;
    follower_bytes = follower_filters * (4 + 2 * problem.filters);
    shared_bytes += follower_bytes;
  }
  barriers_offset = shared_bytes;
  shared_bytes += weight_buffers * kernels::kBarrierBytes;

  int64_t held = tile.weights_in_registers != 0 ? steps * tile.fragments_n * 2 : 4 * tile.fragments_n;
  if (tile.in_groups != 0) held = tile.tile_step != 0 ? 2 * tile.fragments_n + 8 : 8;  // only the bias
  const int64_t loader = is_async ? (chunks > 1 ? 3 : 1) * ceil_div(patch_units, tile.warps() * 32) : 40;
  const int64_t rest = tile.tile_step != 0 ? 24 : (tile.in_groups != 0 ? 20 : 8);
  // A follower has half of the sums as its input, and a slab's sums and operands.
  const int64_t per_fragment = std::max(4 * tile.fragments_n, follower_filters > 0 ? 2 * tile.fragments_n + 32 : 0);
  registers = round_up(rest + tile.fragments_m * (per_fragment + 9) + held + loader, 8);
}

int64_t resident_blocks(const MmaTile& tile, const MmaGeometry& geometry, const Machine& machine) {
  constexpr int64_t kRegisters = 65536;
  constexpr int64_t kReservedShared = 1024;
  const int threads = tile.threads();
  return std::min<int64_t>({machine.shared_per_multiprocessor / (geometry.shared_bytes + kReservedShared),
                            kRegisters / (geometry.registers * threads), machine.threads_per_multiprocessor / threads,
                            16});
}

}  // namespace foveal::backend::cuda
