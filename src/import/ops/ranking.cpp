#include <cmath>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

/// An arg max of integers, which a float could not tell apart.
ValueId first_of_largest(const Node& node, const ReducedAxes& axes, const ir::Builder::ReduceBody& key) {
  const ValueId largest = node.reduce(ir::Reducer::max, DType::i64, axes.shape(), axes.extents(), key);
  return node.reduce(ir::Reducer::min, DType::i64, axes.shape(), axes.extents(), [&](const Index& at, const Index& j) {
    return select(equal(key(at, j), node.load(largest, at)), j[0], ir::integer(axes.count()));
  });
}

template <bool kLargest>
ValueId arg_extreme(Node& node) {
  const ValueId x = node.input(0);
  const Shape input = node.shape(0);
  if (element_count(input) == 0) refuse("its input is empty");
  const size_t axis = checked_axis(node.integer("axis", 0), input.size());
  const ReducedAxes axes(input, {axis}, node.flag("keepdims", true));
  // The last of equals is the first when the axis is read backwards.
  const bool backwards = node.flag("select_last_index");
  const auto directed = [&](const Expr& position) {
    return backwards ? ir::integer(input[axis] - 1) - position : position;
  };
  const auto key = [&](const Index& at, const Index& reduced) {
    const Expr value = node.load(x, axes.source(at, {directed(reduced[0])}));
    return kLargest ? value : number_like(value, is_real(node.dtype(0)) ? 0 : -1) - value;
  };
  const ValueId found = is_real(node.dtype(0)) ? node.builder().arg_max(axes.shape(), input[axis], key).first
                                               : first_of_largest(node, axes, key);
  return node.map(DType::i64, axes.shape(), [&](const Index& at) { return directed(node.load(found, at)); });
}

/// Ranks each integer by counting those that come before it, which is quadratic in the axis: a float could not tell
/// large ones apart.
ValueId positions_by_counting(Node& node, size_t axis, const Shape& shape, bool largest) {
  const ValueId x = node.input(0);
  const int64_t extent = node.shape(0)[axis];
  const ValueId ranks =
      node.reduce(ir::Reducer::sum, DType::i32, node.shape(0), {extent}, [&](const Index& at, const Index& other) {
        const Expr own = node.load(x, at);
        const Expr rival = node.load(x, with(at, axis, other[0]));
        return select(equal(own, rival), less(other[0], at[axis]), largest ? less(own, rival) : less(rival, own));
      });
  return node.reduce(ir::Reducer::max, DType::i64, shape, {extent}, [&](const Index& at, const Index& other) {
    return select(equal(node.load(ranks, with(at, axis, other[0])), at[axis]), other[0], ir::integer(0));
  });
}

ValueId positions_of_reals(Node& node, size_t axis, const Shape& shape, bool largest) {
  const Shape others = with(shape, axis, 1);
  const ValueId rows = node.map(DType::f32, {element_count(others), node.shape(0)[axis]}, [&](const Index& at) {
    const Expr value = node.load(node.input(0), with(ir::unflatten(at[0], others), axis, at[1]));
    // NaN is the largest, so it comes last among the smallest.
    return largest ? value : select(equal(value, value), negated(value), ir::real(-INFINITY));
  });
  const ValueId found = node.builder().top_k(rows, shape[axis]);
  return node.map(DType::i64, shape, [&](const Index& at) {
    return node.load(found, {ir::dot(with(at, axis, ir::integer(0)), dense_strides(others)), at[axis]});
  });
}

ValueId top_k(Node& node) {
  const Shape input = node.shape(0);
  const size_t axis = checked_axis(node.integer("axis", -1), input.size());
  const int64_t k = node.has_input(1) ? node.constant_integer(1) : node.required<int64_t>("k");
  if (k < 0 || k > input[axis]) refuse("it cannot take {} of {} elements", k, input[axis]);
  const bool largest = node.flag("largest", true);
  node.ignore("sorted");

  const Shape shape = with(input, axis, k);
  const bool is_ranked_as_real = is_real(node.dtype(0)) && element_count(shape) > 0;
  const ValueId positions =
      (is_ranked_as_real ? positions_of_reals : positions_by_counting)(node, axis, shape, largest);
  node.set_output(1, positions);
  return node.map(node.dtype(0), shape,
                  [&](const Index& at) { return node.load(node.input(0), with(at, axis, node.load(positions, at))); });
}

}  // namespace

OperatorTable ranking_operators() {
  return {{"ArgMax", arg_extreme<true>},
          {"ArgMin", arg_extreme<false>},
          {"TopK", {top_k, "For integers, the time grows with the square of the axis.", {1}}}};
}

}  // namespace foveal::importer::ops
