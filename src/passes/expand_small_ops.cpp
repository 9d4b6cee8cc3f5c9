#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// Fewer weights than this cannot fill one tile of a matrix unit. Such a Conv usually decodes boxes, and so belongs
/// in FP32 too.
constexpr int64_t kFewWeights = 32;

ValueId add_constant(Graph& graph, const Tensor& tensor) {
  const ValueId id = graph.add_value(tensor.dtype(), tensor.shape());
  graph[id].constant = tensor;
  return id;
}

Reduce as_reduction(Graph& graph, const Conv& conv, ValueId output) {
  const int64_t depth = conv.weights.shape()[1];
  const Index at = indices(graph[output].shape);
  const Expr channel = index(4, depth);
  const Expr weight = graph.load(add_constant(graph, conv.weights), {at[1], channel, integer(0), integer(0)});
  const Expr bias = instantiate(graph, graph.load(add_constant(graph, conv.bias), {at[1]}), at);
  return {Reducer::sum,
          {depth},
          graph.load(conv.input, {at[0], channel, at[2], at[3]}) * weight,
          with_accumulator(conv.epilogue, accumulator() + bias)};
}

Map unrolled(const Graph& graph, const Reduce& reduce, ValueId output) {
  const Fn combine = reduce.reducer == Reducer::sum ? Fn::add : (reduce.reducer == Reducer::max ? Fn::max : Fn::min);
  Expr result;
  for (int64_t flat = 0; flat < element_count(reduce.extents); ++flat) {
    Index at = indices(graph[output].shape);
    for (const Expr& position : unflatten(integer(flat), reduce.extents)) at.push_back(position);
    const Expr term = instantiate(graph, reduce.body, at);
    result = result ? apply(combine, {result, term}) : term;
  }
  return {with_accumulator(reduce.epilogue, result)};
}

}  // namespace

bool expand_small_ops(Graph& graph, const Target& target) {
  bool changed = false;
  for (Op& op : graph.ops) {
    const auto* conv = op.as<Conv>();
    if (conv != nullptr && conv->window == Window{} && conv->groups == 1 && conv->weights.size() <= kFewWeights) {
      op.primitive = as_reduction(graph, *conv, op.output());
      changed = true;
    }
    const auto* reduce = op.as<Reduce>();
    if (reduce == nullptr || reduce->reducer == Reducer::arg_max) continue;
    const int64_t terms = element_count(reduce->extents);
    if (terms >= 1 && terms <= std::max<int64_t>(target.unroll_limit, 1)) {
      op.primitive = unrolled(graph, *reduce, op.output());
      changed = true;
    }
  }
  return changed;
}

}  // namespace foveal::passes
