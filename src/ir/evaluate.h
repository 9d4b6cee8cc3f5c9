#pragma once

#include <vector>

#include "ir/call.h"
#include "ir/graph.h"

namespace foveal::ir {

/// Runs a graph in the plainest way, with sums in double precision: the reference for every backend, and the
/// constant folder. `inputs` and the result follow Graph::inputs and Graph::outputs.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs, const CallData& call = {});

/// Runs one op. `operand` gives each value that it reads.
std::vector<Tensor> evaluate(const Graph& graph, const Op& op, const std::function<const Tensor&(ValueId)>& operand,
                             const CallData& call = {});

}  // namespace foveal::ir
