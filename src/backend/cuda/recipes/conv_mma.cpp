#include <cmath>

#include "backend/cuda/recipes/mma_tile.h"
#include "backend/cuda/recipes/recipes.h"
#include "base/half.h"

namespace foveal::backend::cuda {
namespace {

/// The channels that each lane stores side by side. A split sum has shorter vectors, to share among more warps. So has
/// FP32: eight would take two stores, each to half of every 32-byte sector, which makes such a layer half as slow
/// again.
int stored_width(const WindowProblem& problem, const MmaTile& tile) {
  if (problem.follower != nullptr) return 2 * slab_of(problem).fragments_n;
  const bool stores_halves = problem.plan.graph[problem.op.output()].dtype == DType::f16;
  return stores_halves && tile.fragments_n % 4 == 0 && tile.split() == 1 ? 8 : 4;
}

/// Writes weights in the order that kernels/conv_mma.cuh gives, so that a lane ends up with `width` neighbours.
class Packer {
 public:
  Packer(const WindowProblem& problem, const MmaTile& tile, int width)
      : problem_(problem), tile_(tile), geometry_(problem, tile), width_(width) {}

  int64_t bytes() const { return problem_.groups * geometry_.filter_blocks * block_bytes(); }

  void operator()(std::byte* packed) const {
    refuse_overflow();
    // A weight's place is the sum of a part for its filter and a part for its channel and tap.
    std::vector<int64_t> places;
    for (int64_t channel = 0; channel < problem_.channels; ++channel) {
      for (int64_t tap = 0; tap < problem_.taps(); ++tap) places.push_back(place_of_term(channel, tap));
    }
    for (int64_t filter = 0; filter < problem_.groups * problem_.filters; ++filter) {
      const int64_t own = filter % problem_.filters;
      std::byte* block =
          packed + (filter / problem_.filters * geometry_.filter_blocks + own / tile_.filters()) * block_bytes();
      auto* bias = reinterpret_cast<float*>(block);
      bias[own % tile_.filters()] = problem_.conv->bias.real_at(filter);
      uint16_t* halves = reinterpret_cast<uint16_t*>(bias + tile_.filters()) + place_of_filter(own % tile_.filters());
      const float* weight = problem_.weights_of(filter);
      for (const int64_t place : places) halves[place] = float_to_half(*weight++);
    }
  }

 private:
  int64_t block_bytes() const { return tile_.filters() * 4 + geometry_.chunks * geometry_.weight_bytes; }

  /// An infinite weight would reach a result that is stored in FP32 unreported.
  void refuse_overflow() const {
    for (const float weight : problem_.conv->weights.as<float>()) {
      if (std::abs(weight) <= kHalfMax || std::isnan(weight)) continue;
      fail(ErrorKind::numeric,
           "{} has a weight of {}, which overflows FP16. Let foveal verify find the layers to hold in FP32 with "
           "--keep-fp32, or use the precision fp32",
           ir::describe(problem_.plan.graph, *problem_.layer), weight);
    }
  }

  static constexpr int64_t kPairHalves = 256;
  int64_t step_halves() const { return tile_.fragments_n / 2 * kPairHalves; }
  int64_t warp_halves() const { return geometry_.steps * step_halves(); }

  int64_t place_of_filter(int64_t filter) const {
    const int64_t own = filter % (tile_.fragments_n * 8);
    const int64_t fragment = own / (4 * width_) * (width_ / 2) + own % width_ / 2;
    const int64_t column = own / width_ % 4 * 2 + own % 2;
    const int64_t within = tile_.in_groups != 0 ? fragment % 2 * 128 + column * 8 : column * 32 + fragment % 2 * 4;
    return filter / (tile_.fragments_n * 8) * warp_halves() + fragment / 2 * kPairHalves + within;
  }

  int64_t place_of_term(int64_t channel, int64_t tap) const {
    const bool folded = geometry_.fold != 0;
    const int64_t dy = tap / problem_.window.x.size;
    const int64_t dx = tap % problem_.window.x.size;
    const int64_t depth = folded ? dx * geometry_.fold + channel : channel;
    const int64_t own_rows = problem_.window.y.size / tile_.split_rows;
    const int64_t own_depth = tile_.chunk / 16 / tile_.split_channels;
    const int64_t sixteen = depth % tile_.chunk / 16;
    const int64_t split = dy / own_rows * tile_.split_channels + sixteen / own_depth;
    const int64_t step =
        (folded ? dy % own_rows : dy % own_rows * problem_.window.x.size + dx) * own_depth + sixteen % own_depth;
    const int64_t within =
        tile_.in_groups != 0 ? depth % 16 / 8 * 64 + depth % 8 : depth % 8 / 2 * 8 + depth % 16 / 8 * 2 + depth % 2;
    return (depth / tile_.chunk * tile_.split() + split) * tile_.warps_n * warp_halves() + step * step_halves() +
           within;
  }

  WindowProblem problem_;
  MmaTile tile_;
  MmaGeometry geometry_;
  int64_t width_;
};

std::string name_of(const MmaTile& tile) {
  std::string name =
      fmt::format("conv {} {}x{}x{}x{}, warps {}x{}x{}, {} {} of {}", tile.in_groups != 0 ? "wgmma" : "mma",
                  tile.images, tile.height, tile.width, tile.filters(), tile.warps_m, tile.warps_n, tile.split(),
                  tile.stages, tile.stages == 1 ? "stage" : "stages", tile.chunk);
  if (tile.weights_in_registers != 0) name += ", weights in registers";
  if (tile.tile_step != 0) name += ", persistent";
  if (tile.teams > 1) name += fmt::format(" in {} teams", tile.teams);
  return name;
}

Kernel build(const WindowProblem& problem, const MmaTile& tile) {
  const MmaGeometry geometry(problem, tile);
  const bool unrolls = tile.weights_in_registers != 0 || geometry.steps * tile.fragments_m * tile.fragments_n <= 160;
  Source source(problem.plan, problem.op);
  const int width = stored_width(problem, tile);
  problem.describe(source, width);
  const std::initializer_list<std::pair<const char*, int64_t>> constants = {
      {"kTileImages", tile.images},
      {"kTileHeight", tile.height},
      {"kTileWidth", tile.width},
      {"kWarpsM", tile.warps_m},
      {"kWarpsN", tile.warps_n},
      {"kSplitRows", tile.split_rows},
      {"kSplitChannels", tile.split_channels},
      {"kFragmentsM", tile.fragments_m},
      {"kFragmentsN", tile.fragments_n},
      {"kChunk", tile.chunk},
      {"kChunks", geometry.chunks},
      {"kStages", tile.stages},
      {"kTileStep", tile.tile_step},
      {"kTeams", tile.teams},
      {"kFold", geometry.fold},
      {"kPatchHeight", geometry.patch_height},
      {"kPatchWidth", geometry.patch_width},
      {"kPatchDilationY", slide_in_patch(problem.window.y, tile.height).dilation},
      {"kPatchDilationX", slide_in_patch(problem.window.x, tile.width).dilation},
      {"kSlotBytes", geometry.slot_bytes},
      {"kRowBytes", geometry.row_bytes},
      {"kImageBytes", geometry.image_bytes},
      {"kPatchBytes", geometry.patch_bytes},
      {"kPartialsOffset", geometry.partials_offset},
      {"kBarriersOffset", geometry.barriers_offset},
      {"kFollowerFilters", problem.follower_filters()},
      {"kUnrollRows", unrolls ? problem.window.y.size : 1}};
  for (const auto& [name, constant] : constants) source.set(name, constant);
  source.set_flag("kInGroups", tile.in_groups != 0);
  source.set_flag("kAsync", geometry.is_async);
  source.set_flag("kWeightsInRegisters", tile.weights_in_registers != 0);

  const Packer packer(problem, tile, problem.follower != nullptr ? 2 : width);
  if (problem.follower != nullptr) {
    source.set("kSlabFragments", slab_of(problem).fragments_n);
    source.set("kFollowerOffset", geometry.follower_offset);
    source.add_term("Activation", problem.conv->epilogue, "", true);
  }
  const char* call = problem.follower != nullptr ? "conv_mma<P, Body, Activation>" : "conv_mma<P, Body>";
  Kernel kernel = source.finish({"conv_mma.cuh", call, tile.threads()});
  kernel.name = name_of(tile);
  kernel.blocks = geometry.blocks;
  kernel.shared_bytes = static_cast<int>(geometry.shared_bytes);
  kernel.weight_bytes = static_cast<size_t>(packer.bytes() + geometry.follower_bytes);
  kernel.pack = packer;
  if (problem.follower == nullptr) return kernel;
  kernel.name += fmt::format(", then 1x1 to {}", problem.follower_filters());
  kernel.pack = [packer, next = Packer(problem.of_follower(), slab_of(problem), width)](std::byte* packed) {
    packer(packed);
    next(packed + packer.bytes());
  };
  return kernel;
}

}  // namespace

bool can_join(const ir::Conv& first, const ir::Conv& second, const Machine& machine) {
  // A warp holds all that lies between them. More filters after that take as long joined as apart.
  constexpr int64_t kMostFilters = 128;
  const auto is_usual = [](const ir::Slide& slide) {
    return slide.size <= 7 && slide.stride <= 2 && slide.dilation == 1;
  };
  const auto& [down, across] = first.window;
  const int64_t between = first.bias.size();
  const int64_t after = round_up(second.bias.size(), 16);
  if (first.groups != 1 || !is_usual(down) || !is_usual(across) || between % 16 != 0 ||
      std::max(between, after) > kMostFilters) {
    return false;
  }
  // A tile of 32 pixels must fit, with two stages of 16 channels. In one row, they have about the largest patch.
  constexpr int64_t kSlotBytes = 48;
  constexpr int64_t kPaddingBytes = 2048;
  const int64_t patch = patch_extent(down, 1) * patch_extent(across, 32) * kSlotBytes;
  const int64_t stage = patch + down.size * across.size * 16 * between * 2;
  return 2 * stage + between * after * 2 + kPaddingBytes <= machine.shared_per_block;
}

std::optional<Recipe> conv_mma_recipe(const WindowProblem& problem, const Machine& machine) {
  const MmaGeometry smallest(problem, smallest_tile(problem));
  const bool fits = smallest.shared_bytes <= machine.shared_per_block / 2 && smallest.patch_units <= 640;
  if (problem.follower == nullptr && !(machine.uses_tensor_cores && fits)) return std::nullopt;
  return Recipe{[=] { return mma_candidates(problem, machine); },
                [=](const Choice& choice) { return build(problem, choice.as<MmaTile>()); }};
}

}  // namespace foveal::backend::cuda
