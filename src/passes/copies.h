// What the passes after `insert_copies` need to know about the copies that it made.
#pragma once

#include "ir/plan.h"
#include "passes/uses.h"

namespace foveal::passes {

/// The value that `op` copies element for element, if that is all that it does.
std::optional<ir::ValueId> copied_by(const ir::Graph& graph, const ir::Op& op);

/// For each value, the number of places that its readers would have it written in: a Concat, an output, or a dense
/// operand. One without any can be made part of another value, at no cost.
ByValue<int> count_claims(const ir::Graph& graph, const Uses& uses, const ir::Target& target);

/// Adds a value of `like`'s type and shape, but for its channels.
ir::ValueId add_with_channels(ir::Graph& graph, ir::ValueId like, int64_t channels);

}  // namespace foveal::passes
