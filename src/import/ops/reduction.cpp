#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::Reducer;

ReducedAxes axes_of(Node& node) {
  const Shape input = node.shape(0);
  const Integers given = node.list("axes", 1).value_or(Integers());
  const bool all = !node.flag("noop_with_empty_axes") && given.empty();
  return {input, all ? axis_range(0, input.size()) : checked_axes(given, input.size()), node.flag("keepdims", true)};
}

ValueId reduce(Node& node, Reducer reducer, const Unary& before = std::identity(),
               const Unary& after = std::identity()) {
  if (reducer == Reducer::sum && node.dtype(0) == DType::boolean) refuse("truth values cannot be summed");
  return reduce_over(
      node, axes_of(node), reducer, node.dtype(0),
      [&](const Index& at) { return before(node.load(node.input(0), at)); }, after);
}

Expr squared(const Expr& x) { return x * x; }

ValueId reduce_max(Node& node) { return reduce(node, Reducer::max); }
ValueId reduce_min(Node& node) { return reduce(node, Reducer::min); }
ValueId reduce_sum(Node& node) { return reduce(node, Reducer::sum); }
ValueId reduce_sum_square(Node& node) { return reduce(node, Reducer::sum, squared); }
ValueId reduce_l1(Node& node) { return reduce(node, Reducer::sum, magnitude); }

ValueId reduce_l2(Node& node) {
  node.real_input(0);
  return reduce(node, Reducer::sum, squared, [](const Expr& total) { return call(Fn::sqrt, total); });
}

ValueId reduce_mean(Node& node) {
  const auto count = static_cast<int>(axes_of(node).count());
  return reduce(node, Reducer::sum, std::identity(),
                [&](const Expr& total) { return total / number_like(total, count); });
}

/// Exporters multiply the extents of a shape with this, so it is written out and needs no reducer of its own.
ValueId reduce_prod(Node& node) {
  constexpr int64_t kMostFactors = 64;
  const ReducedAxes axes = axes_of(node);
  if (axes.count() > kMostFactors) refuse("a product of more than {} elements is not supported", kMostFactors);
  return node.map(node.dtype(0), axes.shape(), [&](const Index& at) {
    Expr product = is_real(node.dtype(0)) ? ir::real(1) : ir::integer(1);
    for (int64_t i = 0; i < axes.count(); ++i) {
      product = product * node.load(node.input(0), axes.source(at, ir::unflatten(ir::integer(i), axes.extents())));
    }
    return product;
  });
}

/// Quadratic in the axis, which suits the short ones of position encodings.
ValueId cum_sum(Node& node) {
  if (node.dtype(0) == DType::boolean) refuse("truth values cannot be summed");
  const Shape shape = node.shape(0);
  const size_t axis = checked_axis(node.constant_integer(1), shape.size());
  const Fn precedes = node.flag("exclusive") ? Fn::less : Fn::less_equal;
  const bool reverse = node.flag("reverse");
  return node.reduce(Reducer::sum, node.dtype(0), shape, {shape[axis]}, [&](const Index& at, const Index& other) {
    const Expr counts = reverse ? ir::apply(precedes, {at[axis], other[0]}) : ir::apply(precedes, {other[0], at[axis]});
    const Expr value = node.load(node.input(0), with(at, axis, other[0]));
    return select(counts, value, number_like(value, 0));
  });
}

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"CumSum", cum_sum},         {"ReduceL1", reduce_l1},     {"ReduceL2", reduce_l2},
      {"ReduceMax", reduce_max},   {"ReduceMean", reduce_mean}, {"ReduceMin", reduce_min},
      {"ReduceProd", reduce_prod}, {"ReduceSum", reduce_sum},   {"ReduceSumSquare", reduce_sum_square},
  };
}

}  // namespace foveal::importer::ops
