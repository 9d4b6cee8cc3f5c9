#include <algorithm>

#include "passes/passes.h"
#include "passes/reversed.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

void prune(Graph& graph) {
  ByValue<bool> needed;
  for (const Port& port : graph.outputs) needed[port.value] = true;
  std::vector<Op> kept;
  for (Op& op : Reversed(graph.ops)) {
    if (std::ranges::none_of(op.outputs, [&](ValueId id) { return needed[id]; })) continue;
    for (const ValueId id : inputs_of(op)) needed[id] = true;
    kept.push_back(std::move(op));
  }
  std::ranges::reverse(kept);
  graph.ops = std::move(kept);
  for (ValueId id = 0; static_cast<size_t>(id) < graph.values.size(); ++id) {
    if (!needed[id]) graph[id].constant.reset();
  }
}

}  // namespace foveal::passes
