// What the element-wise families share.
#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

using Unary = std::function<Expr(const Expr&)>;
using Binary = std::function<Expr(const Expr&, const Expr&)>;

/// Applies `function` to each element of input 0.
ValueId map_each(Node& node, const Unary& function);
/// The same, where the input must be real.
ValueId map_reals(Node& node, const Unary& function);
/// Applies `function` to inputs 0 and 1, which have one type, broadcast together.
ValueId map_pairs(Node& node, DType result, const Binary& function);

/// The shape that all the node's inputs broadcast to.
Shape common_shape(Node& node);
/// Refuses the node unless its inputs from `first` on have one type, and returns that.
DType common_type(Node& node, size_t first = 0);
/// Refuses an operand that does not broadcast to `shape` as it is.
ValueId broadcastable(const Node& node, ValueId operand, const Shape& shape);

/// The element of a tensor that must have just one.
Expr only_element(const Node& node, ValueId value);

/// `value` as a constant of the kind that `like` has.
Expr number_like(const Expr& like, int value);
inline Expr real_of(int64_t number) { return ir::real(static_cast<float>(number)); }
Expr negated(const Expr& x);
Expr magnitude(const Expr& x);
Expr as_real(const Expr& x);
/// A real is truncated.
Expr as_whole(const Expr& x);
Expr is_nan(const Expr& x);
/// Whether an integer is from 0 to `extent` - 1.
Expr is_within(const Expr& position, int64_t extent);
Expr equal(const Expr& a, const Expr& b);
inline Expr call(Fn fn, const Expr& x) { return ir::apply(fn, {x}); }
inline Expr clamp(const Expr& x, const Expr& low, const Expr& high) { return min(max(x, low), high); }

}  // namespace foveal::importer::ops
