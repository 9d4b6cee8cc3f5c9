#include <algorithm>

#include "passes/passes.h"
#include "passes/reversed.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

void prune(Graph& graph) {
  ByValue<bool> needed;
  for (const Port& port : graph.outputs) needed[port.value] = true;
  const auto is_dead = [&](const Op& op) {
    return std::ranges::none_of(op.outputs, [&](ValueId id) { return needed[id]; });
  };
  for (const Op& op : Reversed(graph.ops)) {
    if (!is_dead(op)) for_each_read(op, [&](ValueId id) { needed[id] = true; });
  }
  std::erase_if(graph.ops, is_dead);
  for (ValueId id = 0; static_cast<size_t>(id) < graph.values.size(); ++id) {
    if (!needed[id]) graph[id].constant.reset();
  }
}

}  // namespace foveal::passes
