// Layers that read the same input, as both halves of a CSP block or the branches of an Inception module do, become one
// Conv with all their filters. It reads that input once, and each layer's result is a slice of its own.
#include <algorithm>
#include <map>

#include "ir/budget.h"
#include "ir/precision.h"
#include "passes/copies.h"
#include "passes/layout_needs.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

using namespace ir;

constexpr size_t kMostSiblings = 8;

/// Places in Graph::ops, in the order of their filters.
using Siblings = std::vector<size_t>;

Tensor stacked(const std::vector<Tensor>& parts) {
  Shape shape = parts.front().shape();
  shape[0] = 0;
  for (const Tensor& part : parts) shape[0] += part.shape()[0];
  Tensor whole(DType::f32, shape);
  std::byte* to = whole.data();
  for (const Tensor& part : parts) to = std::copy_n(part.data(), part.byte_size(), to);
  return whole;
}

Op slice_op(const Graph& graph, ValueId from, int64_t first_channel, ValueId to) {
  Index at = indices(graph[to].shape);
  at[1] = at[1] + first_channel;
  return {Map{graph.load(from, at)}, {to}};
}

class Merger {
 public:
  Merger(Graph& graph, const Uses& uses, const Target& target)
      : graph_(graph),
        uses_(uses),
        target_(target),
        claims_(count_claims(graph, uses, target)),
        inner_(inner_axes(graph, layout_needs(graph, target))) {}

  /// From the end, so that layers are met before those which compute their addends.
  bool run() && {
    for (auto input = static_cast<ValueId>(graph_.values.size()); input-- > 0;) {
      const std::span<const size_t> readers = uses_.readers[input];
      if (readers.size() < 2 || readers.size() > kMostSiblings) continue;
      for (const size_t leader : readers) {
        if (const Conv* conv = conv_at(leader); conv != nullptr && conv->input == input) gather(leader, readers);
      }
    }
    return insert_ops(graph_, std::move(inserted_));
  }

 private:
  /// The piece at one end of a Concat, beyond which that can grow.
  struct Edge {
    size_t concat = 0;
    bool is_first = false;
  };

  const Conv* conv_at(size_t place) const { return place == Uses::kNone ? nullptr : graph_.ops[place].as<Conv>(); }
  ValueId result_at(size_t place) const { return graph_.ops[place].output(); }

  bool are_alike(size_t a, size_t b) const {
    const auto suits = [&](size_t place) {
      const Conv* conv = as_pointwise(graph_.ops[place]);
      return conv != nullptr && inner_[result_at(place)] == 1 && conv->bias.size() > 0 &&
             conv->bias.size() % target_.merged_filters == 0 && !keeps_fp32(graph_, graph_.ops[place]);
    };
    return suits(a) && suits(b) && conv_at(a)->input == conv_at(b)->input &&
           graph_[result_at(a)].dtype == graph_[result_at(b)].dtype;
  }

  /// The epilogue for a result of so many channels, with `source` for what it loads.
  Expr epilogue_for(size_t place, int64_t channels, ValueId source) const {
    Index at = indices(graph_[result_at(place)].shape);
    at[1] = index(1, channels);
    return rewrite(substitute(conv_at(place)->epilogue, at), [&](const Expr& node) {
      return node->fn == Fn::load ? graph_.load(source, position_of(node)) : node;
    });
  }

  /// The Conv without an epilogue whose result only the epilogue at `place` loads, channel by channel, and nothing
  /// else.
  std::optional<size_t> addend_of(size_t place) const {
    const std::vector<Expr> loaded = loads(conv_at(place)->epilogue);
    if (loaded.size() != 1) return std::nullopt;
    const ValueId addend = source_of(loaded[0]);
    const Conv* writer = conv_at(uses_.writer[addend]);
    const int64_t channels = conv_at(place)->bias.size();
    const bool suits = writer != nullptr && writer->epilogue == accumulator() && uses_.read_only_by(addend, place) &&
                       writer->bias.size() == channels && loaded[0]->args[1] == index(1, channels);
    return suits ? std::optional(uses_.writer[addend]) : std::nullopt;
  }

  /// Whether the epilogue does the same to each channel, with its addend's channel if it has one.
  bool is_uniform(size_t place) const {
    const Expr without_addend = rewrite(conv_at(place)->epilogue, [&](const Expr& node) {
      if (node->fn != Fn::load) return node;
      Index at = position_of(node);
      if (at.size() > 1) at[1] = integer(0);
      return graph_.load(source_of(node), at);
    });
    return !uses_axis(without_addend, 1) && (loads(conv_at(place)->epilogue).empty() || addend_of(place));
  }

  bool can_merge(size_t a, size_t b) const {
    if (!are_alike(a, b) || !is_uniform(a) || !is_uniform(b)) return false;
    const std::optional<size_t> first = addend_of(a);
    const std::optional<size_t> second = addend_of(b);
    if (!first || !second) return conv_at(a)->epilogue == conv_at(b)->epilogue;
    return are_alike(*first, *second) && epilogue_for(a, 1, result_at(*first)) == epilogue_for(b, 1, result_at(*first));
  }

  std::optional<Edge> edge_of(ValueId id) const {
    for (const size_t copy : uses_.readers[id]) {
      const ValueId piece = result_at(copy);
      if (claims_[id] != 1 || copied_by(graph_, graph_.ops[copy]) != id || uses_.readers[piece].size() != 1) continue;
      const size_t place = uses_.readers[piece][0];
      const auto* concat = graph_.ops[place].as<Concat>();
      if (concat == nullptr || concat->axis != 1 || inner_[result_at(place)] != 1 || claims_[result_at(place)] != 0)
        continue;
      if (piece == concat->pieces.front() || piece == concat->pieces.back())
        return Edge{place, piece == concat->pieces.front()};
    }
    return std::nullopt;
  }

  /// A sibling's result must still need no copy. So just one may be a piece of a Concat, where it is the outermost.
  void gather(size_t leader, std::span<const size_t> readers) {
    Siblings siblings;
    std::optional<Edge> edge;
    size_t at_edge = 0;
    double bytes = 0;
    for (const size_t place : readers) {
      if (place < leader || !can_merge(leader, place)) continue;
      if (claims_[result_at(place)] > 0) {
        if (edge || !(edge = edge_of(result_at(place)))) continue;
        at_edge = siblings.size();
      }
      siblings.push_back(place);
      bytes += static_cast<double>(conv_at(place)->weights.byte_size());
      if (const auto addend = addend_of(place)) bytes += static_cast<double>(conv_at(*addend)->weights.byte_size());
    }
    if (siblings.size() < 2 || !Budget::try_to_spend({.bytes = bytes})) return;
    if (edge) std::swap(siblings[at_edge], edge->is_first ? siblings.back() : siblings.front());
    const ValueId merged = merge(siblings);
    if (edge) widen(*edge, merged);
  }

  ValueId merge(const Siblings& siblings) {
    Siblings addends;
    std::vector<Tensor> weights;
    std::vector<Tensor> biases;
    for (const size_t place : siblings) {
      if (const auto addend = addend_of(place)) addends.push_back(*addend);
      weights.push_back(conv_at(place)->weights);
      biases.push_back(conv_at(place)->bias);
    }
    Conv conv = *conv_at(siblings.front());
    conv.layers.clear();
    conv.weights = stacked(weights);
    conv.bias = stacked(biases);
    const int64_t filters = conv.bias.size();
    conv.epilogue = epilogue_for(siblings.front(), filters, addends.empty() ? -1 : merge(addends));
    const ValueId merged = add_with_channels(graph_, result_at(siblings.front()), filters);

    Op op{std::move(conv), {merged}};
    int64_t first = 0;
    Expr& stands_for = graph_[merged].stands_for;
    for (const size_t place : siblings) {
      merge_origins(op, graph_.ops[place]);
      for (const Conv::Layer& layer : conv_at(place)->layers) {
        op.as<Conv>()->layers.push_back({layer.origin, first + layer.first_filter, layer.filters});
      }
      const ValueId part = result_at(place);
      Index at = indices(graph_[merged].shape);
      const Expr is_earlier = less(at[1], integer(first));
      at[1] = min(max(at[1] - first, integer(0)), integer(graph_[part].shape[1] - 1));
      stands_for = stands_for ? select(is_earlier, stands_for, graph_.load(part, at)) : graph_.load(part, at);
      graph_.ops[place] = slice_op(graph_, merged, first, part);
      first += graph_[part].shape[1];
    }
    inserted_.emplace(std::ranges::min(siblings), std::move(op));
    return merged;
  }

  /// Makes the Concat a slice of a wider one, which has all of `merged` in the place of its outermost piece.
  void widen(const Edge& edge, ValueId merged) {
    Op wide = graph_.ops[edge.concat];
    const ValueId narrow = wide.output();
    ValueId& piece = edge.is_first ? wide.as<Concat>()->pieces.front() : wide.as<Concat>()->pieces.back();
    const int64_t added = graph_[merged].shape[1] - graph_[piece].shape[1];
    piece = add_with_channels(graph_, merged, graph_[merged].shape[1]);
    inserted_.emplace(edge.concat, copy_op(graph_, merged, piece, wide.origins));
    wide.outputs = {add_with_channels(graph_, narrow, graph_[narrow].shape[1] + added)};
    graph_.ops[edge.concat] = slice_op(graph_, wide.output(), edge.is_first ? added : 0, narrow);
    inserted_.emplace(edge.concat, std::move(wide));
  }

  Graph& graph_;
  const Uses& uses_;
  const Target& target_;
  const ByValue<int> claims_;
  const ByValue<int> inner_;  ///< all that shares a buffer must want its channels side by side
  std::multimap<size_t, Op> inserted_;
};

}  // namespace

bool merge_siblings(Graph& graph, const Uses& uses, const Target& target) {
  return target.merged_filters > 0 && Merger(graph, uses, target).run();
}

}  // namespace foveal::passes
