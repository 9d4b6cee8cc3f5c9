#include "passes/uses.h"

#include <algorithm>

#include "passes/reversed.h"

namespace foveal::passes {

using namespace ir;

Uses::Uses(const Graph& graph) {
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    for_each_read(graph.ops[place], [&](ValueId id) {
      if (readers[id].empty() || readers[id].back() != place) readers[id].push_back(place);
    });
    for (const ValueId id : graph.ops[place].outputs) writer[id] = place;
  }
  for (const Port& port : graph.outputs) is_output[port.value] = true;
}

bool Uses::read_only_by(ValueId id, size_t op) const {
  return !is_output[id] && readers[id].size() == 1 && readers[id][0] == op;
}

Expr moved_by(const Op& op) {
  const auto* map = op.as<Map>();
  return map != nullptr && map->body->fn == Fn::load ? map->body : Expr();
}

Op copy_op(const Graph& graph, ValueId from, ValueId to, std::vector<int> origins) {
  const Shape& shape = graph[to].shape;
  Index at = indices(shape);
  if (graph[from].shape != shape) at = unflatten(dot(at, dense_strides(shape)), graph[from].shape);
  return {Map{graph.load(from, std::move(at))}, {to}, std::move(origins)};
}

Expr instantiate(const Graph& graph, const Expr& body, const Index& at) {
  return rewrite(body, [&](const Expr& node) {
    if (node->fn == Fn::index) return at.at(static_cast<size_t>(node->integer));
    if (node->fn != Fn::load || !graph[source_of(node)].constant) return node;
    const Tensor& tensor = *graph[source_of(node)].constant;
    const int64_t flat = as_integer(dot(node->args, dense_strides(tensor.shape()))).value_or(-1);
    if (flat < 0 || flat >= tensor.size()) return node;
    return is_real(tensor.dtype()) ? real(tensor.real_at(flat)) : integer(tensor.integer_at(flat));
  });
}

Expr with_accumulator(const Expr& epilogue, const Expr& value) {
  return rewrite(epilogue, [&](const Expr& node) { return node->fn == Fn::accumulator ? value : node; });
}

bool insert_ops(Graph& graph, std::multimap<size_t, Op> inserted) {
  size_t unmoved = graph.ops.size();
  graph.ops.resize(unmoved + inserted.size());
  size_t filled = graph.ops.size();
  for (auto& [place, op] : Reversed(inserted)) {
    while (unmoved > place) graph.ops[--filled] = std::move(graph.ops[--unmoved]);
    graph.ops[--filled] = std::move(op);
  }
  return !inserted.empty();
}

void merge_origins(Op& op, const Op& other) {
  std::vector<int> merged;
  std::ranges::set_union(op.origins, other.origins, std::back_inserter(merged));
  op.origins = std::move(merged);
}

}  // namespace foveal::passes
