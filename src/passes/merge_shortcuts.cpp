// A residual block whose shortcut has a layer of its own adds two pointwise Convs. That is one Conv of both their
// inputs side by side, and the shortcut's result is never stored.
#include <algorithm>
#include <map>

#include "ir/budget.h"
#include "ir/precision.h"
#include "passes/copies.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// Each filter has the channels of `a`'s, and then those of `b`'s.
Tensor side_by_side(const Tensor& a, const Tensor& b) {
  const int64_t filters = a.shape()[0];
  Tensor both(DType::f32, {filters, a.shape()[1] + b.shape()[1], 1, 1});
  float* to = both.as<float>().data();
  for (int64_t k = 0; k < filters; ++k) {
    for (const Tensor* part : {&a, &b})
      to = std::copy_n(part->as<float>().data() + k * part->shape()[1], part->shape()[1], to);
  }
  return both;
}

Tensor sum_of(const Tensor& a, const Tensor& b) {
  Tensor sum(DType::f32, a.shape());
  std::ranges::transform(a.as<float>(), b.as<float>(), sum.as<float>().begin(), std::plus{});
  return sum;
}

/// The epilogue for an accumulator that already has `addend`, if it uses both only in their sum.
Expr with_addend_inside(const Expr& epilogue, const Expr& addend) {
  const Expr sum = statistic(0);
  const Expr rest = rewrite(epilogue, [&](const Expr& node) {
    return node == accumulator() + addend || node == addend + accumulator() ? sum : node;
  });
  const std::vector<Expr> nodes = post_order(rest);
  if (std::ranges::count(nodes, accumulator()) > 0 || std::ranges::count(nodes, addend) > 0) return {};
  return with_accumulator(rest, accumulator());
}

}  // namespace

bool merge_shortcuts(Graph& graph, const Uses& uses, const Target& target) {
  if (target.merged_filters == 0) return false;
  ByValue<int> claims = count_claims(graph, uses, target);
  // What a pointwise Conv reads, if a window writes that wherever it is asked to.
  const auto movable_input = [&](const Op& op) -> std::optional<ValueId> {
    const auto* conv = as_pointwise(op);
    if (conv == nullptr || keeps_fp32(graph, op) || conv->weights.shape()[1] % target.merged_filters != 0 ||
        uses.writer[conv->input] == Uses::kNone) {
      return std::nullopt;
    }
    const std::optional<ValueId> id = copied_by(graph, graph.ops[uses.writer[conv->input]]);
    const bool is_movable =
        id && claims[*id] == 0 && (uses.written_by<Conv>(graph, *id) || uses.written_by<Pool>(graph, *id));
    return is_movable ? id : std::nullopt;
  };

  std::multimap<size_t, Op> inserted;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    Op& op = graph.ops[place];
    const std::optional<ValueId> own = movable_input(op);
    if (!own) continue;
    Conv& conv = *op.as<Conv>();
    const Shape shape = graph[op.output()].shape;
    const std::vector<Expr> loaded = loads(conv.epilogue);
    if (loaded.size() != 1 || shape[0] * shape[2] * shape[3] < target.join_from_pixels) continue;
    const ValueId addend = source_of(loaded[0]);
    const Conv* shortcut = uses.written_by<Conv>(graph, addend);
    if (shortcut == nullptr || shortcut->epilogue != accumulator() || !uses.read_only_by(addend, place) ||
        graph[addend].shape != shape || position_of(loaded[0]) != indices(shape)) {
      continue;
    }
    const Op& other = graph.ops[uses.writer[addend]];
    const std::optional<ValueId> theirs = movable_input(other);
    const Expr epilogue = with_addend_inside(conv.epilogue, loaded[0]);
    if (!theirs || theirs == own || graph[*theirs].dtype != graph[*own].dtype || !epilogue ||
        !Budget::try_to_spend(
            {.bytes = static_cast<double>(conv.weights.byte_size() + shortcut->weights.byte_size())})) {
      continue;
    }

    const auto copy = [&](ValueId from) {
      const ValueId to = add_with_channels(graph, from, graph[from].shape[1]);
      inserted.emplace(place, copy_op(graph, from, to, op.origins));
      ++claims[from];
      return to;
    };
    conv.weights = side_by_side(conv.weights, shortcut->weights);
    conv.bias = sum_of(conv.bias, shortcut->bias);
    conv.epilogue = epilogue;
    const Concat concat{{copy(*own), copy(*theirs)}, 1};
    const ValueId both = add_with_channels(graph, *own, conv.weights.shape()[1]);
    inserted.emplace(place, Op{concat, {both}});
    conv.input = copy(both);
    conv.layers.insert(conv.layers.end(), shortcut->layers.begin(), shortcut->layers.end());
    merge_origins(op, other);
  }
  return insert_ops(graph, std::move(inserted));
}

}  // namespace foveal::passes
