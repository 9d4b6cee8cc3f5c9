// What the files that make expressions share. Nothing outside src/ir includes this.
#pragma once

#include "ir/expr.h"

namespace foveal::ir {

/// The one node with this content. It fills in the hash, copies what the spans show, and simplifies nothing.
Expr intern(Node node);

/// The node's `references`, which `find` is asked for the first time. It may make and free no node.
std::span<const Reference> kept_references(const Expr& expr, std::vector<Reference> (*find)(const Expr&));

struct Term {
  Expr expr;
  int64_t coefficient = 1;
};

/// `constant` + the sum of the terms, in normal form.
Expr linear(std::vector<Term> terms, int64_t constant);
/// `apply` for integer operands that are not all constants.
Expr apply_to_integers(Fn fn, std::span<const Expr> args);
/// An unsimplified node of integer kind.
Expr integer_node(Fn fn, std::span<const Expr> args, Range range);

/// The arithmetic of `fn` on one or two operands.
float compute(Fn fn, float a, float b);
int64_t compute(Fn fn, int64_t a, int64_t b);

inline bool is_comparison(Fn fn) { return fn == Fn::less || fn == Fn::less_equal || fn == Fn::equal; }

inline int64_t wrapping_add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
inline int64_t wrapping_mul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

}  // namespace foveal::ir
