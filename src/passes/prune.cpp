#include <algorithm>

#include "passes/passes.h"
#include "passes/reversed.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

Uses prune(Graph& graph) {
  UseFinder finder(graph);
  for (Op& op : Reversed(graph.ops)) {
    if (std::ranges::any_of(op.outputs, [&](ValueId id) { return finder.is_needed(id); })) {
      finder.add_in_front(op);
    } else {
      op = {};
    }
  }
  std::erase_if(graph.ops, [](const Op& op) { return op.outputs.empty(); });
  for (ValueId id = 0; static_cast<size_t>(id) < graph.values.size(); ++id) {
    if (!finder.is_needed(id)) graph[id].constant.reset();
  }
  return std::move(finder).finish();
}

}  // namespace foveal::passes
