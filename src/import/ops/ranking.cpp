#include <cmath>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

template <bool kLargest>
ValueId arg_extreme(Node& node) {
  const ValueId x = node.real_input(0);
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
    return kLargest ? value : negated(value);
  };
  const ValueId found = node.builder().arg_max(axes.shape(), input[axis], key).first;
  return node.map(DType::i64, axes.shape(), [&](const Index& at) { return directed(node.load(found, at)); });
}

/// Ranks each element by counting those that come before it, which is quadratic in the axis.
ValueId top_k(Node& node) {
  const ValueId x = node.input(0);
  const Shape input = node.shape(0);
  const size_t axis = checked_axis(node.integer("axis", -1), input.size());
  const int64_t k = node.has_input(1) ? node.constant_integer(1) : node.required<int64_t>("k");
  if (k < 0 || k > input[axis]) refuse("it cannot take {} of {} elements", k, input[axis]);
  const bool largest = node.flag("largest", true);
  node.ignore("sorted");

  // NaN ranks as infinity, so that the order is total.
  const ValueId keys = map_each(node, [](const Expr& value) {
    if (value->kind == ir::Kind::integer) return value;
    return select(less(value, ir::real(INFINITY)), value, ir::real(INFINITY));
  });
  const ValueId ranks =
      node.reduce(ir::Reducer::sum, DType::i32, input, {input[axis]}, [&](const Index& at, const Index& other) {
        const Expr own = node.load(keys, at);
        const Expr rival = node.load(keys, with(at, axis, other[0]));
        return select(equal(own, rival), less(other[0], at[axis]), largest ? less(own, rival) : less(rival, own));
      });
  const Shape shape = with(input, axis, k);
  const ValueId positions =
      node.reduce(ir::Reducer::max, DType::i64, shape, {input[axis]}, [&](const Index& at, const Index& other) {
        return select(equal(node.load(ranks, with(at, axis, other[0])), at[axis]), other[0], ir::integer(0));
      });
  node.set_output(1, positions);
  return node.map(node.dtype(0), shape,
                  [&](const Index& at) { return node.load(x, with(at, axis, node.load(positions, at))); });
}

}  // namespace

OperatorTable ranking_operators() {
  return {{"ArgMax", arg_extreme<true>}, {"ArgMin", arg_extreme<false>}, {"TopK", top_k}};
}

}  // namespace foveal::importer::ops
