#include "passes/copies.h"

#include "passes/layout_needs.h"
#include "passes/reversed.h"

namespace foveal::passes {

using namespace ir;

std::optional<ValueId> copied_by(const Graph& graph, const Op& op) {
  const Expr load = moved_by(op);
  if (!load) return std::nullopt;
  const Value& from = graph[source_of(load)];
  const Value& to = graph[op.output()];
  const bool is_copy = from.dtype == to.dtype && from.shape == to.shape && position_of(load) == indices(to.shape);
  return is_copy ? std::optional(source_of(load)) : std::nullopt;
}

ByValue<int> count_claims(const Graph& graph, const Uses& uses, const Target& target) {
  ByValue<int> claims;
  for (const Op& op : Reversed(graph.ops)) {
    if (uses.is_output[op.output()]) ++claims[op.output()];
    if (op.as<Concat>() != nullptr || operand_need(graph, op, target) == Need::dense) {
      for_each_operand(op, [&](ValueId id) { ++claims[id]; });
    } else if (const Expr load = moved_by(op)) {
      const int passed_on = claims[op.output()];
      claims[source_of(load)] = std::min(claims[source_of(load)] + passed_on, INT32_MAX / 2);
    }
  }
  return claims;
}

ValueId add_with_channels(Graph& graph, ValueId like, int64_t channels) {
  Shape shape = graph[like].shape;
  shape[1] = channels;
  return graph.add_value(graph[like].dtype, std::move(shape));
}

}  // namespace foveal::passes
