#pragma once

#include "ir/plan.h"

namespace foveal::passes {

/// Optimises a graph for a backend and places its tensors. The graph is verified after every pass.
/// With FOVEAL_PRINT_AFTER set to a pass's name, or to `all`, it is printed to stderr as well.
ir::Plan make_plan(ir::Graph graph, const ir::Target& target);

/// Turns a graph for one image into the same computation on each of `batch` images.
void widen_batch(ir::Graph& graph, int64_t batch);

}  // namespace foveal::passes
