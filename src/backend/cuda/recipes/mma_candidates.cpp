#include "backend/cuda/recipes/mma_tile.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

constexpr size_t kCandidates = 64;
constexpr int64_t kMostRegisters = 232;
constexpr int64_t kMostUnitsPerThread = 20;
/// With less, several blocks fit a multiprocessor, and do what teams would.
constexpr int64_t kLeastTeamWeightBytes = 32768;
/// With more, too few teams fit, and streaming the weights in chunks is faster.
constexpr int64_t kMostTeamWeightBytes = 131072;
constexpr int kMostTeamThreads = 768;
constexpr int64_t kMostGroupSteps = 80;  // they are all unrolled
/// More take many seconds to compile, which a first load must wait for, and such tiles are slower anyway.
constexpr int64_t kMostGroupProducts = 200;

/// Gives the tile the shape of at most its pixels that needs the fewest tiles and the smallest patches.
void fit_shape(const WindowProblem& problem, MmaTile& tile) {
  const auto& [down, across] = problem.window;
  const int64_t pixels = tile.pixels();
  double best = 0;
  for (int64_t width = std::min(pixels, problem.out_width); width >= 1; --width) {
    const int64_t rows = ceil_div(problem.out_height, std::min(pixels / width, problem.out_height));
    const int64_t height = ceil_div(problem.out_height, rows);
    const int64_t images = std::min(pixels / (width * height), problem.images);
    const int64_t tiles = ceil_div(problem.out_width, width) * rows * ceil_div(problem.images, images);
    const int64_t patch =
        images * patch_extent(down, height) * (patch_extent(across, width) + (fold_of(problem) != 0 ? 8 : 0));
    const double conflicts = width % 8 == 0 || down.stride == 1 || width % 2 == 0 ? 1 : 1.1;
    const double cost = static_cast<double>(tiles * (2 * pixels * down.stride * across.stride + patch)) * conflicts *
                        (width % 8 == 0 ? 1 : 1.02);
    if (best != 0 && cost >= best) continue;
    best = cost;
    tile.images = static_cast<int>(images);
    tile.height = static_cast<int>(height);
    tile.width = static_cast<int>(width);
  }
}

std::vector<int> chunk_sizes(const WindowProblem& problem) {
  const int64_t depth = depth_of(problem);
  if (fold_of(problem) != 0) return {static_cast<int>(depth)};
  std::vector<int> sizes;
  for (int size = 16; size <= std::min<int64_t>(depth, 1024); size += 16) {
    const bool is_round = (size & (size - 1)) == 0;
    const bool divides = depth % size == 0 && (depth / size <= 3 || size <= 96);
    if (divides || (is_round && round_up(depth, size) * 7 <= depth * 8)) sizes.push_back(size);
  }
  return sizes;
}

class Search {
 public:
  Search(const WindowProblem& problem, const Machine& machine)
      : problem_(problem), machine_(machine), chunks_(chunk_sizes(problem)) {}

  std::vector<Choice> run() && {
    const MmaTile fallback = smallest_tile(problem_);
    shortlist_.add(fallback, 1e30);
    for (const int warps_m : {1, 2, 4, 8}) {
      for (const int fragments_m : {1, 2, 3, 4}) {
        MmaTile tile = {.warps_m = warps_m, .fragments_m = fragments_m};
        fit_shape(problem_, tile);
        if (tile.images * tile.height * tile.width > tile.pixels() - 16 * warps_m || tile.pixels() == 16)
          vary_instruction(tile);
      }
    }
    return std::move(shortlist_).best(kCandidates, [](const MmaTile& a, const MmaTile& b) {
      if (a.in_groups != b.in_groups) return 1.0;
      if (a.pixels() != b.pixels() || a.filters() != b.filters()) return 1.02;
      return a.warps_m == b.warps_m && a.warps_n == b.warps_n && a.split() == b.split() ? 1.1 : 1.05;
    });
  }

 private:
  void vary_instruction(MmaTile tile) {
    vary_filters(tile);
    tile.in_groups = 1;
    if (machine_.has_warp_groups && tile.warps_m % 4 == 0) vary_filters(tile);
  }

  void vary_filters(MmaTile tile) {
    if (problem_.follower != nullptr) return take_all_filters(tile);
    for (const int warps_n : {1, 2, 3, 4, 5, 8}) {
      for (const int fragments_n : {2, 4, 6, 8, 10, 12, 16}) {
        if (fragments_n > 10 && tile.in_groups == 0) continue;
        tile.warps_n = warps_n;
        tile.fragments_n = fragments_n;
        const int64_t needed = round_up(problem_.filters, 16);
        const bool is_odd = (tile.filters() & (tile.filters() - 1)) != 0;
        if (tile.fragments_m * fragments_n > 32 || round_up(needed, tile.filters()) * 4 > needed * (is_odd ? 4 : 5))
          continue;
        vary_split(tile);
      }
    }
  }

  /// For a follower, each warp must end with whole pixels.
  void take_all_filters(MmaTile tile) {
    tile.warps_n = tile.split_rows = tile.split_channels = 1;
    tile.fragments_n = static_cast<int>(problem_.filters / 8);
    if (tile.fragments_m * tile.fragments_n <= 32) vary_chunk(tile);
  }

  void vary_split(MmaTile tile) {
    const auto rows = static_cast<int>(problem_.window.y.size);
    for (int split_rows = 1; split_rows <= std::min(rows, 7); split_rows += std::max(rows - 1, 1)) {
      for (const int split_channels : {1, 2, 3, 4, 5, 8, 16}) {
        tile.split_rows = split_rows;
        tile.split_channels = split_channels;
        vary_chunk(tile);
      }
    }
  }

  void vary_chunk(MmaTile tile) {
    if (tile.warps() < 2 || tile.warps() > 16) return;
    for (const int chunk : chunks_) {
      tile.chunk = chunk;
      if (chunk / 16 % tile.split_channels == 0) vary_staging(tile);
    }
  }

  void vary_staging(MmaTile tile) {
    const auto chunks = static_cast<int>(ceil_div(depth_of(problem_), tile.chunk));
    if (chunks > 1) {
      for (tile.stages = 2; tile.stages <= std::min(chunks + 1, 6); ++tile.stages) {
        if (tile.stages != chunks) consider(tile);
      }
      return;
    }
    for (const int in_registers : {0, 1}) {
      if (in_registers != 0 && tile.in_groups != 0) continue;
      tile.weights_in_registers = in_registers;
      tile.stages = 2;
      tile.tile_step = 0;
      consider(tile);
      if (tile.split() > 1) continue;
      for (tile.stages = 2; tile.stages <= 3; ++tile.stages) consider_persistent(tile);
      if (tile.in_groups != 0 && tile.pixels() == 64) vary_teams(tile);
    }
  }

  /// One block for each multiprocessor. Its teams hide each other's loads, so they may do with a single patch.
  void vary_teams(MmaTile tile) {
    tile.tile_step = tile.stages = 1;
    const MmaGeometry alone(problem_, tile);
    const auto blocks = static_cast<int>(machine_.multiprocessors / alone.blocks);
    if (!alone.is_async || blocks == 0 || alone.weight_bytes < kLeastTeamWeightBytes ||
        alone.weight_bytes * alone.filter_blocks > kMostTeamWeightBytes) {
      return;
    }
    for (tile.teams = 2; tile.threads() <= kMostTeamThreads && blocks * tile.teams <= alone.tiles; ++tile.teams) {
      tile.tile_step = blocks * tile.teams;
      for (tile.stages = 1; tile.stages <= 2; ++tile.stages) consider(tile);
    }
  }

  /// As many blocks as stay resident together, or half of that, which leaves room for the next kernel's.
  void consider_persistent(MmaTile tile) {
    tile.tile_step = 1;
    const MmaGeometry geometry(problem_, tile);
    const int64_t resident = resident_blocks(tile, geometry, machine_);
    for (int64_t own = resident; own >= std::max<int64_t>(resident / 2, 1); own /= 2) {
      const int64_t step = own * machine_.multiprocessors / geometry.blocks;
      if (step == 0 || step >= geometry.tiles) continue;
      tile.tile_step = static_cast<int>(ceil_div(geometry.tiles, ceil_div(geometry.tiles, step)));
      consider(tile);
    }
  }

  void consider(const MmaTile& tile) {
    const MmaGeometry geometry(problem_, tile);
    const int64_t row_products =
        geometry.steps * tile.split_rows / problem_.window.y.size * tile.fragments_m * tile.fragments_n;
    // An instruction takes 16, 8, 4 or 2 fragments, and the widest counts as two.
    const int64_t group_products = geometry.steps * tile.fragments_m *
                                   (tile.fragments_n / 8 + tile.fragments_n / 4 % 2 + tile.fragments_n / 2 % 2);
    if (geometry.shared_bytes > machine_.shared_per_block || geometry.registers > kMostRegisters ||
        geometry.patch_units > kMostUnitsPerThread * tile.warps() * 32 || geometry.blocks > INT32_MAX ||
        (tile.in_groups != 0 ? geometry.steps > kMostGroupSteps || group_products > kMostGroupProducts
                             : row_products > 512) ||
        resident_blocks(tile, geometry, machine_) == 0) {
      return;
    }
    shortlist_.add(tile, mma_cost(tile, geometry, machine_));
  }

  const WindowProblem& problem_;
  const Machine& machine_;
  std::vector<int> chunks_;
  Shortlist<MmaTile> shortlist_;
};

}  // namespace

std::vector<Choice> mma_candidates(const WindowProblem& problem, const Machine& machine) {
  return Search(problem, machine).run();
}

}  // namespace foveal::backend::cuda
