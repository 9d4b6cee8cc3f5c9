#include "import/ops/softmax.h"

#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

template <bool kLogarithm>
ValueId softmax(Node& node) {
  return softmax_over(node, node.real_input(0), softmax_axes(node, node.opset()), kLogarithm);
}

ValueId hardmax(Node& node) {
  const Shape shape = node.shape(0);
  if (element_count(shape) == 0) refuse("its input is empty");
  const auto over = softmax_axes(node, node.opset());
  const ReducedAxes axes(shape, over);
  const auto key = [&](const Index& at, const Index& flat) {
    return node.load(node.real_input(0), axes.source(at, ir::unflatten(flat[0], axes.extents())));
  };
  const ValueId first = node.builder().arg_max(axes.shape(), axes.count(), key).first;
  return node.map(DType::f32, shape, [&](const Index& at) {
    Index within;
    for (const size_t axis : over) within.push_back(at[axis]);
    return as_real(equal(node.broadcast(first, at), dot(within, dense_strides(axes.extents()))));
  });
}

}  // namespace

std::vector<size_t> softmax_axes(Node& node, int64_t opset) {
  const size_t rank = node.shape(0).size();
  const bool flattens = opset < 13;
  const size_t axis = checked_axis(node.integer("axis", flattens ? 1 : -1), rank);
  return axis_range(axis, flattens ? rank : axis + 1);
}

ValueId softmax_over(const Node& node, ValueId x, const std::vector<size_t>& axes, bool logarithm) {
  const Shape shape = node.builder().shape(x);
  const ReducedAxes row(shape, axes);
  const ValueId peak =
      reduce_over(node, row, ir::Reducer::max, DType::f32, [&](const Index& at) { return node.load(x, at); });
  const auto lowered = [&](const Index& at) { return node.load(x, at) - node.broadcast(peak, at); };
  const auto weight = [&](const Index& at) { return call(Fn::exp, lowered(at)); };
  const ValueId total = reduce_over(node, row, ir::Reducer::sum, DType::f32, weight);
  return node.map(DType::f32, shape, [&](const Index& at) {
    const Expr sum = node.broadcast(total, at);
    return logarithm ? lowered(at) - call(Fn::log, sum) : weight(at) / sum;
  });
}

OperatorTable softmax_operators() {
  return {{"Hardmax", hardmax}, {"LogSoftmax", softmax<true>}, {"Softmax", softmax<false>}};
}

}  // namespace foveal::importer::ops
