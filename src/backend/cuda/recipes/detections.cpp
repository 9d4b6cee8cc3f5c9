// The end of a detector. Each step has one configuration.
#include <algorithm>
#include <bit>

#include "backend/cuda/kernels/launch.h"
#include "backend/cuda/recipes/recipes.h"
#include "ir/portable/box_index.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

Kernel build_nms(const Plan& plan, const Op& op) {
  constexpr int64_t kSharedRivals = 384;  // what fits beside the keys
  const Nms& nms = *op.as<Nms>();
  const Shape& scores = plan.graph[nms.scores].shape;
  const int64_t entries = element_count(scores) / scores[0];
  const int64_t capacity = plan.graph[op.output()].shape[1] - 1;
  const int64_t tried = std::min<int64_t>(entries, portable::kMaxCandidates);
  const auto sorted = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(tried)));
  const int64_t scratch_keys = entries > kernels::kSharedCandidates ? sorted : 0;
  const int64_t spare_keys = std::min(entries, sorted);
  const int64_t rivals = nms.rivals == Rivals::none ? 0 : std::min(tried, nms.gaussians < 0 ? capacity : tried);
  const bool indexed = rivals > kSharedRivals;
  constexpr size_t kRivalBytes = sizeof(portable::Rival) + portable::BoxIndex::kBucketsPerRival * sizeof(int);
  static_assert(kRivalBytes % sizeof(uint64_t) == 0);
  const int64_t scratch_words =
      scratch_keys + spare_keys + (indexed ? rivals * int64_t{kRivalBytes / sizeof(uint64_t)} : 0);
  Source source(plan, op);
  source.set("kAnchors", scores[1]);
  source.set("kEntries", entries);
  source.set("kCapacity", capacity);
  source.set("kScratchKeys", scratch_keys);
  source.set("kSpareKeys", spare_keys);
  source.set("kScratchWords", scratch_words);
  source.set("kRivals", rivals);
  source.set_flag("kIndexed", indexed);
  source.set_flag("kEveryClass", nms.classes < 0);
  source.set_flag("kRotated", nms.gaussians >= 0);
  source.set_flag("kSuppresses", nms.rivals != Rivals::none);
  source.set_flag("kAcrossClasses", nms.rivals == Rivals::any_class);
  source.set_slot("kOutputSlot", op.output());
  source.set_slot("kBoxesSlot", nms.boxes);
  source.set_slot("kScoresSlot", nms.scores);
  source.set_slot("kClassesSlot", nms.classes);
  source.set_slot("kGaussiansSlot", nms.gaussians);
  source.set_slot("kBackMapsSlot", nms.back_maps);
  Kernel kernel = source.finish({.header = "nms.cuh",
                                 .call = "nms<P>",
                                 .threads = kernels::kNmsThreads,
                                 .payload = "Thresholds",
                                 .spends_registers = true});
  kernel.name = "nms";
  kernel.blocks = scores[0];
  kernel.scratch_bytes = static_cast<size_t>(scores[0] * scratch_words) * sizeof(uint64_t);
  return kernel;
}

Kernel build_masks(const Plan& plan, const Op& op, const Machine& machine) {
  constexpr int kThreads = 128;
  const Masks& masks = *op.as<Masks>();
  const Shape& prototypes = plan.graph[masks.prototypes].shape;
  const int64_t blocks_per_image = ceil_div(machine.multiprocessors * int64_t{4}, prototypes[0]);
  Source source(plan, op);
  source.set("kBlocksPerImage", blocks_per_image);
  source.set("kCapacity", plan.graph[masks.boxes].shape[1]);
  source.set("kWords", plan.graph[op.output()].shape[1]);
  source.set("kHeight", masks.height);
  source.set("kWidth", masks.width);
  source.set("kRows", prototypes[1]);
  source.set("kColumns", prototypes[2]);
  source.set("kDepth", prototypes[3]);
  source.set("kVector", is_aligned(plan, masks.prototypes, prototypes[3], 4) ? 4 : 1);
  source.set_slot("kOutputSlot", op.output());
  source.set_slot("kDetectionsSlot", masks.detections);
  source.set_slot("kBoxesSlot", masks.boxes);
  source.set_slot("kCoefficientsSlot", masks.coefficients);
  source.set_slot("kPrototypesSlot", masks.prototypes);
  Kernel kernel = source.finish({"masks.cuh", "masks<P>", kThreads});
  kernel.name = "masks";
  kernel.blocks = prototypes[0] * blocks_per_image;
  return kernel;
}

}  // namespace

Recipe nms_recipe(const Plan& plan, const Op& op) {
  return {[] { return std::vector<Choice>(1); },
          [&plan, &op](const Choice& /*choice*/) { return build_nms(plan, op); }};
}

Recipe masks_recipe(const Plan& plan, const Op& op, const Machine& machine) {
  return {[] { return std::vector<Choice>(1); },
          [&plan, &op, machine](const Choice& /*choice*/) { return build_masks(plan, op, machine); }};
}

}  // namespace foveal::backend::cuda
