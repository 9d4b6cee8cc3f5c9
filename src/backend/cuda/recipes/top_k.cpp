#include <bit>

#include "backend/cuda/kernels/launch.h"
#include "backend/cuda/recipes/recipes.h"
#include "backend/cuda/recipes/shortlist.h"

namespace foveal::backend::cuda {
namespace {

Kernel build_top_k(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  const ir::ValueId input = op.as<ir::TopK>()->input;
  const Shape& shape = plan.graph[input].shape;
  const int64_t count = plan.graph[op.output()].shape[1];
  const auto sorted_keys = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
  const int64_t scratch_keys = sorted_keys > kernels::kSharedCandidates ? sorted_keys : 0;
  Source source(plan, op);
  source.set("kLength", shape[1]);
  source.set("kCount", count);
  source.set("kSortedKeys", sorted_keys);
  source.set("kScratchKeys", scratch_keys);
  source.set_slot("kInputSlot", input);
  source.set_slot("kOutputSlot", op.output());
  Kernel kernel = source.finish({.header = "top_k.cuh",
                                 .call = "top_k<P>",
                                 .threads = kernels::kNmsThreads,
                                 .spends_registers = is_sparse(shape[0] * kernels::kNmsThreads, machine)});
  kernel.name = fmt::format("top {} of {}", count, shape[1]);
  kernel.blocks = shape[0];
  kernel.scratch_bytes = static_cast<size_t>(shape[0] * scratch_keys) * sizeof(uint64_t);
  return kernel;
}

}  // namespace

Recipe top_k_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  return {[] { return std::vector{Choice{}}; },
          [&plan, &op, machine](const Choice& /*choice*/) { return build_top_k(plan, op, machine); }};
}

}  // namespace foveal::backend::cuda
