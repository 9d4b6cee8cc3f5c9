// A recipe for each template of kernels/.
#pragma once

#include "backend/cuda/recipes/window_problem.h"

namespace foveal::backend::cuda {

Recipe map_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
Recipe reduce_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
/// Nothing unless the Reduce multiplies matrices.
std::optional<Recipe> product_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
Recipe row_map_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
Recipe attention_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
Recipe resample_recipe(const ir::Plan& plan, const ir::Op& op);
Recipe nms_recipe(const ir::Plan& plan, const ir::Op& op);
Recipe top_k_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
Recipe masks_recipe(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
Recipe window_recipe(const WindowProblem& problem, const Machine& machine);
Recipe conv_direct_recipe(const WindowProblem& problem, const Machine& machine);
/// Nothing where the plan is in FP32, the card has no tensor cores, or the window is too wide for shared memory.
std::optional<Recipe> conv_mma_recipe(const WindowProblem& problem, const Machine& machine);

}  // namespace foveal::backend::cuda
