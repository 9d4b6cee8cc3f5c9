#pragma once

#include "ir/plan.h"
#include "passes/uses.h"

namespace foveal::passes {

/// What a primitive demands of the strides of a value. `rows` asks only that the last axis is contiguous.
enum class Need : uint8_t { none, channels_last, rows, dense };

Need operand_need(const ir::Graph& graph, const ir::Op& op, const ir::Target& target);
ByValue<Need> layout_needs(const ir::Graph& graph, const ir::Target& target);
bool meets(Need need, const Shape& shape, const Strides& strides);

/// For each value, the axis that its readers walk fastest, which is therefore best innermost in memory.
ByValue<int> inner_axes(const ir::Graph& graph, const ByValue<Need>& needs);

}  // namespace foveal::passes
