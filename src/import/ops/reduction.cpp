#include <cmath>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/layout.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::Reducer;

ReducedAxes axes_of(Node& node, bool always_keep = false) {
  const Shape input = node.shape(0);
  const Integers given = node.list("axes", 1).value_or(Integers());
  const bool all = !node.flag("noop_with_empty_axes") && given.empty();
  return {input, all ? axis_range(0, input.size()) : checked_axes(given, input.size()),
          node.flag("keepdims", true) || always_keep};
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

ValueId reduce_log_sum(Node& node) {
  node.real_input(0);
  return reduce(node, Reducer::sum, std::identity(), [](const Expr& total) { return call(Fn::log, total); });
}

ValueId reduce_log_sum_exp(Node& node) {
  const ValueId x = node.real_input(0);
  const ReducedAxes axes = axes_of(node, true);
  const auto element = [&](const Index& at) { return node.load(x, at); };
  // Infinite peaks would cancel to NaN.
  const ValueId peak = reduce_over(node, axes, Reducer::max, DType::f32, element, [](const Expr& found) {
    return select(less(magnitude(found), ir::real(INFINITY)), found, ir::real(0));
  });
  const ValueId total = reduce_over(node, axes, Reducer::sum, DType::f32, [&](const Index& at) {
    return call(Fn::exp, element(at) - node.broadcast(peak, at));
  });
  const ValueId kept = node.map(DType::f32, axes.shape(), [&](const Index& at) {
    return call(Fn::log, node.load(total, at)) + node.load(peak, at);
  });
  return reshaped(node, kept, axes_of(node).shape());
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

/// A scan in passes that each double their reach. Long axes take few passes, and short ones fuse into one step.
template <class Combine, int kNeutral>
ValueId cumulate(Node& node) {
  if (node.dtype(0) == DType::boolean) refuse("it takes numbers, not truth values");
  const Shape shape = node.shape(0);
  const size_t axis = checked_axis(node.constant_integer(1), shape.size());
  const int64_t direction = node.flag("reverse") ? -1 : 1;
  ValueId value = node.input(0);
  const auto earlier = [&](const Index& at, int64_t distance) {
    const Expr position = at[axis] - distance * direction;
    const Expr element = node.load(value, with(at, axis, position));
    return select(is_within(position, shape[axis]), element, number_like(element, kNeutral));
  };
  if (node.flag("exclusive")) value = node.map(node.dtype(0), shape, [&](const Index& at) { return earlier(at, 1); });
  for (int64_t reach = 1; reach < shape[axis]; reach *= 2) {
    value = node.map(node.dtype(0), shape,
                     [&](const Index& at) { return Combine()(earlier(at, reach), node.load(value, at)); });
  }
  return value;
}

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"CumProd", {cumulate<std::multiplies<>, 1>, "", {1}}},
      {"CumSum", {cumulate<std::plus<>, 0>, "", {1}}},
      {"ReduceL1", {reduce_l1, "", {1}}},
      {"ReduceL2", {reduce_l2, "Reals.", {1}}},
      {"ReduceLogSum", {reduce_log_sum, "Reals.", {1}}},
      {"ReduceLogSumExp", {reduce_log_sum_exp, "Reals.", {1}}},
      {"ReduceMax", {reduce_max, "", {1}}},
      {"ReduceMean", {reduce_mean, "", {1}}},
      {"ReduceMin", {reduce_min, "", {1}}},
      {"ReduceProd", {reduce_prod, "At most 64 factors.", {1}}},
      {"ReduceSum", {reduce_sum, "", {1}}},
      {"ReduceSumSquare", {reduce_sum_square, "", {1}}},
  };
}

}  // namespace foveal::importer::ops
