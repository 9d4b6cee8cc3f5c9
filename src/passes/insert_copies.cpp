#include <map>
#include <tuple>

#include "ir/precision.h"
#include "passes/layout_needs.h"
#include "passes/passes.h"

namespace foveal::passes {

using namespace ir;

void insert_copies(Graph& graph, const Target& target) {
  std::multimap<size_t, Op> inserted;
  size_t place = 0;
  const auto copy = [&](ValueId from, const std::vector<int>& origins) {
    const ValueId to = graph.add_value(graph[from].dtype, graph[from].shape);
    inserted.emplace(place, copy_op(graph, from, to, origins));
    return to;
  };
  std::map<std::tuple<ValueId, Need, bool>, ValueId> shared;  // a layer that keeps FP32 needs a copy that does
  for (; place < graph.ops.size(); ++place) {
    Op& op = graph.ops[place];
    const Need need = operand_need(graph, op, target);
    for (ValueId* operand : operands_of(op)) {
      if (op.as<Concat>() != nullptr) {
        *operand = copy(*operand, op.origins);
      } else if (need != Need::none) {
        const auto [entry, is_new] = shared.try_emplace({*operand, need, keeps_fp32(graph, op)});
        if (is_new) entry->second = copy(*operand, op.origins);
        *operand = entry->second;
      }
    }
  }
  for (Port& port : graph.outputs) port.value = copy(port.value, {});
  insert_ops(graph, std::move(inserted));
}

}  // namespace foveal::passes
