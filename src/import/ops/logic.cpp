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

ValueId is_nan(Node& node) {
  const ValueId x = node.real_input(0);
  return node.map(DType::boolean, node.shape(0), [&](const Index& at) {
    return inverted(ir::apply(Fn::less_equal, {node.load(x, at), ir::real(INFINITY)}));
  });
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
      {"Equal", compare<Fn::equal>},
      {"Greater", compare<Fn::less, true>},
      {"GreaterOrEqual", compare<Fn::less_equal, true>},
      {"IsNaN", is_nan},
      {"Less", compare<Fn::less>},
      {"LessOrEqual", compare<Fn::less_equal>},
      {"Not", logical_not},
      {"Or", logical_or},
      {"Where", where},
      {"Xor", logical_xor},
  };
}

}  // namespace foveal::importer::ops
