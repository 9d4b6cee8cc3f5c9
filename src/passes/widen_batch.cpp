// Each tensor gets the images one after another along its first axis, so the result is the same computation
// whatever the model does with that axis.
#include "passes/pipeline.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

void widen_batch(Graph& graph, int64_t batch) {
  if (batch == 1) return;
  const Graph narrow = graph;
  std::vector<Op> ops;
  const auto widen = [&](ValueId id, const std::string& what) {
    if (narrow[id].shape.empty()) {
      fail(ErrorKind::model, "the batch cannot be widened: {} has no axis for it; export with a dynamic batch", what);
    }
    element_count({narrow[id].shape[0], batch});
    graph[id].shape[0] *= batch;
    element_count(graph[id].shape);
  };
  const auto repeat_constant = [&](ValueId& id) {
    if (!narrow[id].constant || narrow[id].shape.empty()) return;
    Shape shape = narrow[id].shape;
    shape[0] *= batch;
    Index at = indices(shape);
    at[0] = floor_mod(at[0], narrow[id].shape[0]);
    const Expr body = narrow.load(id, at);
    id = graph.add_value(narrow[id].dtype, shape);
    ops.push_back({Map{body}, {id}});
  };

  for (const Port& port : graph.inputs) widen(port.value, fmt::format("the input '{}'", port.name));
  for (Op op : narrow.ops) {
    if (const auto* concat = op.as<Concat>(); concat != nullptr && concat->axis == 0) {
      fail(ErrorKind::model, "the batch cannot be widened: {} joins along the first axis; export with a dynamic batch",
           describe(graph, op));
    }
    for (ValueId* operand : operands_of(op)) repeat_constant(*operand);
    for (const ValueId id : op.outputs) widen(id, describe(graph, op));
    const int64_t extent = narrow[op.output()].shape[0];
    const Expr first = index(0, extent * batch);
    for (Expr* expr : expressions_of(op)) {
      *expr = rewrite(*expr, [&](const Expr& node) {
        if (node->fn == Fn::index && node->integer == 0) return floor_mod(first, extent);
        if (node->fn != Fn::load || narrow[source_of(node)].constant) return node;
        Index at = node->args;
        at[0] = floor_div(first, extent) * narrow[source_of(node)].shape[0] + at[0];
        return narrow.load(source_of(node), at);
      });
    }
    ops.push_back(std::move(op));
  }
  for (Port& port : graph.outputs) repeat_constant(port.value);
  graph.ops = std::move(ops);
}

}  // namespace foveal::passes
