#pragma once

#include "import/ops/axes.h"

namespace foveal::importer::ops {

/// The softmax of a real tensor over the axes, or its logarithm.
ValueId softmax_over(const Node& node, ValueId x, const std::vector<size_t>& axes, bool logarithm = false);
/// The axes of a softmax of input 0. Before opset 13, the axis and all those after it count as one.
std::vector<size_t> softmax_axes(Node& node, int64_t opset);

}  // namespace foveal::importer::ops
