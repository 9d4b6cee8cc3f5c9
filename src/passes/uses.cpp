#include "passes/uses.h"

#include <algorithm>
#include <numeric>

#include "passes/reversed.h"

namespace foveal::passes {

using namespace ir;

Readers::Readers(size_t values, std::span<const Access> reads) : starts_(values + 1), places_(reads.size()) {
  for (const Access& read : reads) ++starts_[static_cast<size_t>(read.value)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (const Access& read : reads) places_[--starts_[static_cast<size_t>(read.value)]] = read.place;
}

std::span<const size_t> Readers::operator[](ValueId id) const {
  const auto value = static_cast<size_t>(id);
  if (value + 1 >= starts_.size()) return {};
  return std::span(places_).subspan(starts_[value], starts_[value + 1] - starts_[value]);
}

UseFinder::UseFinder(const Graph& graph) : graph_(graph), first_reader_(graph.values.size(), Uses::kNone) {
  for (const Port& port : graph.outputs) first_reader_[static_cast<size_t>(port.value)] = 0;
  reads_.reserve(2 * graph.ops.size());
  writes_.reserve(graph.ops.size());
}

void UseFinder::add_in_front(const Op& op) {
  ++count_;
  for (const ValueId id : op.outputs) writes_.push_back({id, count_});
  for_each_read(op, [&](ValueId id) {
    if (std::exchange(first_reader_.at(static_cast<size_t>(id)), count_) != count_) reads_.push_back({id, count_});
  });
}

Uses UseFinder::finish() && {
  for (Access& read : reads_) read.place = count_ - read.place;
  Uses uses{Readers(graph_.values.size(), reads_)};
  for (const Access& write : writes_) uses.writer[write.value] = count_ - write.place;
  for (const Port& port : graph_.outputs) uses.is_output[port.value] = true;
  return uses;
}

Uses find_uses(const Graph& graph) {
  UseFinder finder(graph);
  for (const Op& op : Reversed(graph.ops)) finder.add_in_front(op);
  return std::move(finder).finish();
}

bool Uses::read_only_by(ValueId id, size_t op) const {
  return !is_output[id] && readers[id].size() == 1 && readers[id][0] == op;
}

Expr moved_by(const Op& op) {
  const auto* map = op.as<Map>();
  return map != nullptr && map->body->fn == Fn::load ? map->body : Expr();
}

const Conv* as_pointwise(const Op& op) {
  const auto* conv = op.as<Conv>();
  return conv != nullptr && conv->window == Window{} && conv->groups == 1 ? conv : nullptr;
}

Op copy_op(const Graph& graph, ValueId from, ValueId to, std::vector<int> origins) {
  const Shape& shape = graph[to].shape;
  Index at = indices(shape);
  if (graph[from].shape != shape) at = unflatten(dot(at, dense_strides(shape)), graph[from].shape);
  return {Map{graph.load(from, at)}, {to}, std::move(origins)};
}

Expr instantiate(const Graph& graph, const Expr& body, std::span<const Expr> at) {
  return rewrite(body, [&](const Expr& node) {
    if (node->fn == Fn::index) {
      ensure(static_cast<size_t>(node->integer) < at.size(), "every loop variable has a substitute");
      return at[static_cast<size_t>(node->integer)];
    }
    if (node->fn != Fn::load || !graph[source_of(node)].constant) return node;
    const Tensor& tensor = *graph[source_of(node)].constant;
    const int64_t flat = as_integer(dot(node->args, dense_strides(tensor.shape()))).value_or(-1);
    if (flat < 0 || flat >= tensor.size()) return node;
    return is_real(tensor.dtype()) ? real(tensor.real_at(flat)) : integer(tensor.integer_at(flat));
  });
}

bool is_activation(const Expr& epilogue) {
  return std::ranges::all_of(references(epilogue), [](const Reference& node) { return node.fn == Fn::accumulator; });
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
