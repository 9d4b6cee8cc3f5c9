#include <cmath>

#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

ValueId truth_input(Node& node, size_t i) {
  if (node.dtype(i) != DType::boolean) refuse("input {} must hold truth values, not {}", i, name_of(node.dtype(i)));
  return node.input(i);
}

Expr inverted(const Expr& truth) { return ir::integer(1) - truth; }

template <Fn kComparison, bool kSwapped = false>
ValueId compare(Node& node) {
  return map_pairs(node, DType::boolean, [](const Expr& a, const Expr& b) {
    return kSwapped ? ir::apply(kComparison, {b, a}) : ir::apply(kComparison, {a, b});
  });
}

ValueId connect(Node& node, const Binary& connective) {
  truth_input(node, 0);
  return map_pairs(node, DType::boolean, connective);
}

ValueId logical_and(Node& node) { return connect(node, ir::min); }
ValueId logical_or(Node& node) { return connect(node, ir::max); }

ValueId logical_xor(Node& node) {
  return connect(node, [](const Expr& a, const Expr& b) { return inverted(equal(a, b)); });
}

ValueId logical_not(Node& node) {
  truth_input(node, 0);
  return map_each(node, inverted);
}

ValueId test_reals(Node& node, const Unary& test) {
  const ValueId x = node.real_input(0);
  return node.map(DType::boolean, node.shape(0), [&](const Index& at) { return test(node.load(x, at)); });
}

ValueId find_nan(Node& node) { return test_reals(node, is_nan); }

ValueId find_infinity(Node& node) {
  const int64_t negative = node.flag("detect_negative", true) ? 1 : 0;
  const int64_t positive = node.flag("detect_positive", true) ? 1 : 0;
  return test_reals(node, [&](const Expr& x) {
    return max(equal(x, ir::real(-INFINITY)) * negative, equal(x, ir::real(INFINITY)) * positive);
  });
}

/// Expressions have no operations on bits, so this sums those that both numbers have.
Expr common_bits(const Expr& a, const Expr& b, DType dtype) {
  const bool is_signed = dtype != DType::u8;
  const int bits = static_cast<int>(8 * size_of(dtype)) - (is_signed ? 1 : 0);
  Expr sum = is_signed ? less(max(a, b), ir::integer(0)) * (INT64_MIN >> (63 - bits)) : ir::integer(0);
  for (int i = 0; i < bits; ++i) {
    const int64_t bit = int64_t{1} << i;
    sum = sum + min(floor_mod(floor_div(a, bit), 2), floor_mod(floor_div(b, bit), 2)) * bit;
  }
  return sum;
}

/// `kOwn` times the operands' sum, plus `kCommon` times the bits that they share.
template <int kOwn, int kCommon>
ValueId bitwise(Node& node) {
  node.integer_input(0);
  if (node.dtype(0) == DType::boolean) refuse("it takes numbers, not truth values");
  return map_pairs(node, node.dtype(0), [&](const Expr& a, const Expr& b) {
    return (a + b) * kOwn + common_bits(a, b, node.dtype(0)) * kCommon;
  });
}

ValueId bitwise_not(Node& node) {
  node.integer_input(0);
  const Expr ones = ir::integer(node.dtype(0) == DType::boolean ? 1 : -1);
  return map_each(node, [&](const Expr& x) { return ones - x; });
}

ValueId where(Node& node) {
  const ValueId condition = truth_input(node, 0);
  return node.map(common_type(node, 1), common_shape(node), [&](const Index& at) {
    return select(node.broadcast(condition, at), node.broadcast(node.input(1), at), node.broadcast(node.input(2), at));
  });
}

}  // namespace

OperatorTable logic_operators() {
  return {
      {"And", logical_and},
      {"BitwiseAnd", bitwise<0, 1>},
      {"BitwiseNot", bitwise_not},
      {"BitwiseOr", bitwise<1, -1>},
      {"BitwiseXor", bitwise<1, -2>},
      {"Equal", compare<Fn::equal>},
      {"Greater", compare<Fn::less, true>},
      {"GreaterOrEqual", compare<Fn::less_equal, true>},
      {"IsInf", find_infinity},
      {"IsNaN", find_nan},
      {"Less", compare<Fn::less>},
      {"LessOrEqual", compare<Fn::less_equal>},
      {"Not", logical_not},
      {"Or", logical_or},
      {"Where", where},
      {"Xor", logical_xor},
  };
}

}  // namespace foveal::importer::ops
