#include "import/ops/quantised.h"

#include "import/onnx/element_type.h"
#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::real;

ValueId twin_of(const Node& node, ValueId value) {
  const auto& twins = node.scope().shared.real_twins;
  const auto twin = twins.find(value);
  return twin == twins.end() ? value : twin->second;
}

Expr parameter_at(const Node& node, ValueId parameter, const Index& at, float absent) {
  return parameter == kAbsent ? real(absent) : node.broadcast(parameter, at);
}

/// Inputs 1 and 2 of QuantizeLinear or DequantizeLinear, which may also have an entry for each block along the axis.
Quantisation blocked_quantisation(Node& node) {
  const Shape shape = node.shape(0);
  const int64_t block = node.integer("block_size", 0);
  const int64_t given_axis = node.integer("axis", 1);
  node.input(1);
  if (block == 0) return quantisation_of(node, 1, shape, given_axis);
  const size_t axis = checked_axis(given_axis, shape.size());
  const auto repeated = [&](size_t i) {
    if (!node.has_input(i)) return kAbsent;
    if (block < 0 || block > kMaxExtent || node.shape(i) != with(shape, axis, ceil_div(shape[axis], block)))
      refuse("input {} of {} does not fit {} in blocks of {}", i, to_string(node.shape(i)), to_string(shape), block);
    return node.map(DType::f32, shape, [&](const Index& at) {
      return as_real(node.load(node.input(i), with(at, axis, floor_div(at[axis], block))));
    });
  };
  return {repeated(1), repeated(2)};
}

ValueId quantize_linear(Node& node) {
  node.ignore("saturate");  // of 8-bit reals, which are refused
  node.ignore("precision");
  const int64_t named = node.integer("output_dtype", 0);
  const DType otherwise = named == 0 ? DType::u8 : onnx::working_type(onnx::ElementType{named});
  return quantised(node, reals_of(node, node.input(0)), blocked_quantisation(node),
                   node.has_input(2) ? node.dtype(2) : otherwise);
}

ValueId dequantize_linear(Node& node) {
  node.ignore("output_dtype");
  return dequantised(node, node.integer_input(0), blocked_quantisation(node));
}

/// How far input 0 reaches below zero, and how far above. Rows come first, since one long reduction would occupy one
/// core.
ValueId reaches_of(Node& node) {
  const ValueId x = node.real_input(0);
  Shape sides = node.shape(0);
  sides.insert(sides.begin(), 2);
  const ReducedAxes rows(sides, axis_range(std::max<size_t>(sides.size() - 1, 1), sides.size()), false);
  const ValueId peaks = reduce_over(node, rows, ir::Reducer::max, DType::f32, [&](const Index& at) {
    return node.load(x, {at.begin() + 1, at.end()}) * as_real(at[0] * 2 - 1);
  });
  return reduce_over(
      node, {rows.shape(), axis_range(1, rows.shape().size()), false}, ir::Reducer::max, DType::f32,
      [&](const Index& at) { return node.load(peaks, at); }, [](const Expr& peak) { return max(peak, real(0)); });
}

ValueId dynamic_quantize_linear(Node& node) {
  const ValueId reaches = reaches_of(node);
  const Expr below = node.load(reaches, {ir::integer(0)});
  const Expr span = below + node.load(reaches, {ir::integer(1)});
  Expr step = select(equal(span, real(0)), real(1), span / real(255));
  const ValueId scale = node.map(DType::f32, {}, [&](const Index&) { return step; });
  const ValueId zero =
      node.map(DType::f32, {}, [&](const Index&) { return call(Fn::round, clamp(below / step, real(0), real(255))); });
  node.set_output(1, scale);
  node.set_output(2, integers_of(node, zero, DType::u8));
  return quantised(node, node.input(0), {scale, zero}, DType::u8);
}

}  // namespace

ValueId reals_of(const Node& node, ValueId value) {
  const ValueId twin = twin_of(node, value);
  if (is_real(node.builder().dtype(twin))) return twin;
  return node.map(DType::f32, node.builder().shape(value),
                  [&](const Index& at) { return as_real(node.load(value, at)); });
}

ValueId integers_of(const Node& node, ValueId reals, DType dtype) {
  const ValueId integers =
      node.map(dtype, node.builder().shape(reals), [&](const Index& at) { return as_whole(node.load(reals, at)); });
  node.scope().shared.real_twins[integers] = reals;
  return integers;
}

ValueId parameter_of(Node& node, size_t i, const Shape& shape, int64_t axis) {
  if (!node.has_input(i)) return kAbsent;
  const ValueId reals = reals_of(node, node.input(i));
  const Shape own = node.shape(i);
  if (element_count(own) == 1) return node.builder().reshape(reals, {});
  if (own.size() != 1) return broadcastable(node, reals, shape);
  const Shape column = with(Shape(shape.size() - checked_axis(axis, shape.size()), 1), 0, own[0]);
  return broadcastable(node, node.builder().reshape(reals, column), shape);
}

Quantisation quantisation_of(Node& node, size_t i, const Shape& shape, int64_t axis) {
  return {parameter_of(node, i, shape, axis), parameter_of(node, i + 1, shape, axis)};
}

ValueId dequantised(const Node& node, ValueId value, const Quantisation& quantisation) {
  return node.map(DType::f32, node.builder().shape(value), [&](const Index& at) {
    const Expr number = as_real(node.load(twin_of(node, value), at));
    return (number - parameter_at(node, quantisation.zero, at, 0)) * parameter_at(node, quantisation.scale, at, 1);
  });
}

ValueId quantised(const Node& node, ValueId value, const Quantisation& quantisation, DType dtype) {
  if (!is_byte(dtype)) refuse("it quantises to {}, and only int8 and uint8 are supported", name_of(dtype));
  const float low = dtype == DType::u8 ? 0 : -128;
  const ValueId reals = node.map(DType::f32, node.builder().shape(value), [&](const Index& at) {
    const Expr steps = call(Fn::round, node.load(value, at) / parameter_at(node, quantisation.scale, at, 1));
    return clamp(steps + parameter_at(node, quantisation.zero, at, 0), real(low), real(low + 255));
  });
  return integers_of(node, reals, dtype);
}

OperatorTable quantised_operators() {
  return {
      {"DequantizeLinear", {dequantize_linear, "From int8, uint8 or int32."}},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"QuantizeLinear", {quantize_linear, "To int8 or uint8."}},
      {"com.microsoft.DequantizeLinear", {dequantize_linear, "From int8, uint8 or int32."}},
      {"com.microsoft.QuantizeLinear", {quantize_linear, "To int8 or uint8."}},
  };
}

}  // namespace foveal::importer::ops
