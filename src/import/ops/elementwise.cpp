#include "import/ops/elementwise.h"

#include <cmath>

namespace foveal::importer::ops {

ValueId map_each(Node& node, const Unary& function) {
  return node.map(node.dtype(0), node.shape(0),
                  [&](const Index& at) { return function(node.load(node.input(0), at)); });
}

ValueId map_reals(Node& node, const Unary& function) {
  node.real_input(0);
  return map_each(node, function);
}

ValueId map_pairs(Node& node, DType result, const Binary& function) {
  if (node.input_count() != 2) refuse("it takes 2 inputs, not {}", node.input_count());
  common_type(node);
  return node.map(result, common_shape(node), [&](const Index& at) {
    return function(node.broadcast(node.input(0), at), node.broadcast(node.input(1), at));
  });
}

Shape common_shape(Node& node) {
  Shape shape = node.shape(0);
  for (size_t i = 1; i < node.input_count(); ++i) shape = ir::broadcast_shapes(shape, node.shape(i));
  return shape;
}

DType common_type(Node& node, size_t first) {
  const DType dtype = node.dtype(first);
  for (size_t i = first + 1; i < node.input_count(); ++i) {
    if (node.has_input(i) && node.dtype(i) != dtype) {
      refuse("its inputs mix {} and {}", name_of(dtype), name_of(node.dtype(i)));
    }
  }
  return dtype;
}

ValueId broadcastable(const Node& node, ValueId operand, const Shape& shape) {
  const Shape own = node.builder().shape(operand);
  if (ir::broadcast_shapes(own, shape) != shape)
    refuse("{} does not broadcast to {}", to_string(own), to_string(shape));
  return operand;
}

Expr only_element(const Node& node, ValueId value) {
  const Shape shape = node.builder().shape(value);
  if (element_count(shape) != 1) refuse("an input that must be one value is {}", to_string(shape));
  return node.load(value, ir::indices(shape));
}

Expr number_like(const Expr& like, int value) {
  return like->kind == ir::Kind::real ? ir::real(static_cast<float>(value)) : ir::integer(value);
}

Expr negated(const Expr& x) { return x * number_like(x, -1); }
Expr magnitude(const Expr& x) { return x->kind == ir::Kind::real ? call(Fn::abs, x) : max(x, negated(x)); }
Expr as_real(const Expr& x) { return x->kind == ir::Kind::real ? x : call(Fn::to_real, x); }
Expr as_whole(const Expr& x) { return x->kind == ir::Kind::real ? call(Fn::to_integer, x) : x; }
Expr is_nan(const Expr& x) { return ir::integer(1) - ir::apply(Fn::less_equal, {x, ir::real(INFINITY)}); }

Expr is_within(const Expr& position, int64_t extent) {
  return less(ir::integer(-1), position) * less(position, ir::integer(extent));
}

Expr equal(const Expr& a, const Expr& b) { return ir::apply(Fn::equal, {a, b}); }

}  // namespace foveal::importer::ops
