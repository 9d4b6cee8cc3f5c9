#include "backend/cuda/kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/cuda/recipes/recipes.h"
#include "ir/precision.h"

namespace foveal::backend::cuda {

using namespace ir;

namespace {

Recipe on_tensor_cores(Recipe recipe) {
  recipe.tier = "on tensor cores";
  recipe.on_tensor_cores = true;
  return recipe;
}

Recipe on_cuda_cores(Recipe recipe, std::string_view tier) {
  recipe.tier = tier;
  return recipe;
}

Recipe conv_recipe(const WindowProblem& problem, const Machine& machine) {
  if (problem.is_depthwise())
    return on_cuda_cores(window_recipe(problem, machine), "on CUDA cores, as it is depthwise");
  if (!machine.uses_tensor_cores || keeps_fp32(problem.plan.graph, problem.op))
    return on_cuda_cores(conv_direct_recipe(problem, machine), "on CUDA cores, for true FP32");
  if (auto recipe = conv_mma_recipe(problem, machine)) return on_tensor_cores(std::move(*recipe));
  return on_cuda_cores(conv_direct_recipe(problem, machine), "on CUDA cores, as its window is too wide for a tile");
}

}  // namespace

Recipe recipe_for(const Plan& plan, const Op& op, const Machine& machine) {
  if (op.as<Map>() != nullptr) return map_recipe(plan, op, machine);
  if (op.as<Reduce>() != nullptr) {
    auto product = product_recipe(plan, op, machine);
    if (!product) return reduce_recipe(plan, op, machine);
    return on_cuda_cores(std::move(*product), "on CUDA cores, as it is neither a layer with weights nor attention");
  }
  if (op.as<Resample>() != nullptr) return resample_recipe(plan, op);
  if (op.as<Nms>() != nullptr) return nms_recipe(plan, op);
  if (op.as<Masks>() != nullptr) return masks_recipe(plan, op, machine);
  if (op.as<RowMap>() != nullptr) return row_map_recipe(plan, op, machine);
  if (op.as<Attention>() != nullptr) return on_tensor_cores(attention_recipe(plan, op, machine));
  if (op.as<TopK>() != nullptr) return top_k_recipe(plan, op, machine);
  const WindowProblem problem(plan, op);
  return op.as<Pool>() != nullptr ? window_recipe(problem, machine) : conv_recipe(problem, machine);
}

std::string problem_of(const Plan& plan, const Op& op) {
  const std::vector<ValueId> values = plan.tensors_of(op);
  std::string text(name_of(op.primitive));
  for (const ValueId id : values) {
    const Placement& placement = plan.placement(id);
    text += fmt::format(" {} {} [{}]+{}", name_of(plan.graph[id].dtype), foveal::to_string(plan.graph[id].shape),
                        fmt::join(placement.strides, ","), placement.offset % 16);
  }
  const auto* conv = op.as<Conv>();
  if (const auto* pool = op.as<Pool>(); conv != nullptr || pool != nullptr) {
    text += " " + ir::to_string(conv != nullptr ? conv->window : pool->window);
    text += fmt::format(" {}", conv != nullptr ? conv->groups : static_cast<int>(pool->pooling));
  }
  if (const Op* feeder = plan.feeder(op)) {
    const Conv& first = *feeder->as<Conv>();
    text +=
        fmt::format(" after {} {} {}", first.bias.size(), ir::to_string(first.window), ir::to_string(first.epilogue));
  }
  if (const auto* reduce = op.as<Reduce>()) {
    text += fmt::format(" {} {}", static_cast<int>(reduce->reducer), foveal::to_string(reduce->extents));
  }
  if (const auto* rows = op.as<RowMap>()) {
    text += fmt::format(" {}", rows->axis);
    for (const auto& statistic : rows->statistics) text += fmt::format(" {}", name_of(statistic.reducer));
  }
  for (const ValueId id : op.outputs) text += plan.buffer(id).space == Space::output ? " output" : "";
  if (conv != nullptr && keeps_fp32(plan.graph, op)) text += " in FP32";  // its recipe is another
  Op copy = op;
  for (const Expr* expr : expressions_of(copy)) {
    text += " " + ir::to_string(rewrite(*expr, [&](const Expr& node) {
              if (node->fn != Fn::load) return node;
              const auto id = static_cast<ValueId>(node->integer);
              return load(static_cast<ValueId>(std::ranges::find(values, id) - values.begin()), plan.graph[id].dtype,
                          ir::position_of(node));
            }));
  }
  return text;
}

}  // namespace foveal::backend::cuda
