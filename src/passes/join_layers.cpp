// A pointwise layer needs nothing but one pixel of the layer before it. Where that has no other reader, one kernel can
// compute both, and what lies between them is never stored.
#include <algorithm>

#include "ir/precision.h"
#include "passes/copies.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// The place of the op that alone reads what the one at `place` writes in FP16.
std::optional<size_t> only_reader(const Graph& graph, const Uses& uses, size_t place) {
  const ValueId id = graph.ops[place].output();
  if (graph[id].dtype != DType::f16 || uses.is_output[id] || uses.readers[id].size() != 1) return std::nullopt;
  return uses.readers[id][0];
}

/// Whether `op` is a pointwise Conv that reads `id` as its input, and in no other way.
bool only_mixes(const Op& op, ValueId id) {
  const auto* conv = as_pointwise(op);
  if (conv == nullptr || conv->input != id) return false;
  return std::ranges::none_of(loads(conv->epilogue), [&](const Expr& load) { return source_of(load) == id; });
}

/// The place of the pointwise Conv that alone reads the result at `place`. Every Conv reads a copy of its input.
std::optional<size_t> follower_of(const Graph& graph, const Uses& uses, size_t place) {
  const std::optional<size_t> copy = only_reader(graph, uses, place);
  if (!copy || copied_by(graph, graph.ops[*copy]) != graph.ops[place].output()) return std::nullopt;
  const ValueId copied = graph.ops[*copy].output();
  const std::optional<size_t> reader = only_reader(graph, uses, *copy);
  return reader && only_mixes(graph.ops[*reader], copied) ? reader : std::nullopt;
}

}  // namespace

bool join_layers(Graph& graph, const Uses& uses, const Target& target) {
  if (!target.half_storage || !target.can_join) return false;
  bool changed = false;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    const Op& op = graph.ops[place];
    const auto* first = op.as<Conv>();
    if (first == nullptr || graph[first->input].is_handed_on || !is_activation(first->epilogue)) continue;
    Value& between = graph[op.output()];
    const std::optional<size_t> reader = follower_of(graph, uses, place);
    if (!reader || between.shape[0] * between.shape[2] * between.shape[3] < target.join_from_pixels) continue;
    Op& next = graph.ops[*reader];
    if (keeps_fp32(graph, op) || keeps_fp32(graph, next) || !target.can_join(*first, *next.as<Conv>())) {
      continue;
    }
    next.as<Conv>()->input = op.output();
    between.is_handed_on = changed = true;
  }
  return changed;
}

}  // namespace foveal::passes
