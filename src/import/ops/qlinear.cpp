// Operators on quantised tensors. Each hands real operands to the function of its float operator.
#include "import/ops/elementwise.h"
#include "import/ops/matrix.h"
#include "import/ops/operators.h"
#include "import/ops/quantised.h"
#include "import/ops/softmax.h"

namespace foveal::importer::ops {
namespace {

ValueId as_operator(Node& node, std::string_view type, const std::vector<ValueId>& operands) {
  node.rebind(operands);
  return find_operator(type)->lower(node);
}

/// Input `i` less the zero point at input `zero`: whole numbers that FP16 holds exactly.
ValueId centred_input(Node& node, size_t i, size_t zero, int64_t axis) {
  if (!is_byte(node.dtype(i))) refuse("input {} must hold int8 or uint8, not {}", i, name_of(node.dtype(i)));
  return dequantised(node, node.input(i), {.zero = parameter_of(node, zero, node.shape(i), axis)});
}

/// Input `i` by the scale and zero point that follow it.
ValueId dequantised_input(Node& node, size_t i) {
  return dequantised(node, node.integer_input(i), quantisation_of(node, i + 1));
}

/// The scale at input `i` and the zero point after it, and that one's type or else that of input `like`.
struct QuantisedResult {
  QuantisedResult(Node& node, size_t i, size_t like = 0)
      : quantisation(quantisation_of(node, i)), dtype(node.dtype(node.has_input(i + 1) ? i + 1 : like)) {}
  ValueId of(const Node& node, ValueId reals) const { return quantised(node, reals, quantisation, dtype); }

  Quantisation quantisation;
  DType dtype;
};

/// Rounding undoes the small errors of Winograd's transforms.
ValueId integer_sums(const Node& node, ValueId sums) {
  const auto rounded = [&](const Index& at) { return call(Fn::round, node.load(sums, at)); };
  return integers_of(node, node.map(DType::f32, node.builder().shape(sums), rounded), DType::i32);
}

/// Sums of products, times the scales of both factors.
ValueId rescaled(const Node& node, ValueId sums, ValueId first, ValueId second) {
  if (first == kAbsent || second == kAbsent) refuse("a scale is missing");
  const Shape shape = node.builder().shape(sums);
  broadcastable(node, first, shape);
  broadcastable(node, second, shape);
  return node.map(DType::f32, shape, [&](const Index& at) {
    return node.load(sums, at) * (node.broadcast(first, at) * node.broadcast(second, at));
  });
}

void expect_one_value(Node& node, size_t i) {
  if (node.has_input(i)) only_element(node, node.input(i));
}

ValueId conv_integer(Node& node) {
  expect_one_value(node, 2);
  return integer_sums(node, as_operator(node, "Conv", {centred_input(node, 0, 2, 1), centred_input(node, 1, 3, 0)}));
}

ValueId mat_mul_integer(Node& node) {
  const ValueId left = centred_input(node, 0, 2, -2);
  return integer_sums(node, matrix_product(node, left, centred_input(node, 1, 3, -1)));
}

ValueId qlinear_conv(Node& node) {
  expect_one_value(node, 2);
  const QuantisedResult result(node, 6);
  const ValueId input_scale = parameter_of(node, 1, {});
  // One for each filter, with an axis for each of the result's spatial ones.
  const Shape weights = shape_of_rank(node, 3, 3);
  const ValueId filter_scale = parameter_of(node, 4, with(Shape(weights.size() - 1, 1), 0, weights[0]), 0);
  const ValueId bias = node.has_input(8) ? reals_of(node, node.integer_input(8)) : kAbsent;
  const ValueId sums = as_operator(node, "Conv", {centred_input(node, 0, 2, 1), centred_input(node, 3, 5, 0), bias});
  return result.of(node, rescaled(node, sums, input_scale, filter_scale));
}

ValueId qlinear_mat_mul(Node& node) {
  const ValueId left = centred_input(node, 0, 2, -2);
  const ValueId sums = matrix_product(node, left, centred_input(node, 3, 5, -1));
  const Shape shape = node.builder().shape(sums);
  const ValueId row_scale = parameter_of(node, 1, shape, -2);
  return QuantisedResult(node, 6).of(node, rescaled(node, sums, row_scale, parameter_of(node, 4, shape, -1)));
}

ValueId qgemm(Node& node) {
  expect_one_value(node, 2);
  const size_t columns = node.flag("transB") ? 0 : 1;
  const auto result = node.has_input(7) ? std::optional(QuantisedResult(node, 7)) : std::nullopt;
  const ValueId left_scale = parameter_of(node, 1, {});
  const ValueId right_scale = parameter_of(node, 4, {shape_of_rank(node, 3, 2)[columns]}, 0);
  ValueId bias = kAbsent;
  if (node.has_input(6)) {
    const ValueId alpha = node.builder().constant(Tensor::of<float>(DType::f32, {}, {node.real("alpha", 1)}));
    bias = dequantised(node, node.integer_input(6), {.scale = alpha});
  }
  const ValueId left = centred_input(node, 0, 2, 0);
  const ValueId sums =
      as_operator(node, "Gemm", {left, centred_input(node, 3, 5, static_cast<int64_t>(columns)), bias});
  const ValueId reals = rescaled(node, sums, left_scale, right_scale);
  return result ? result->of(node, reals) : reals;
}

/// Each operand is followed by its scale and zero point, and the result's come last.
ValueId qlinear(Node& node, std::string_view type, size_t operand_count) {
  if (node.flag("channels_last")) refuse("channels_last is not supported");
  std::vector<ValueId> operands;
  for (size_t i = 0; i < operand_count; ++i) operands.push_back(dequantised_input(node, 3 * i));
  const QuantisedResult result(node, 3 * operand_count);
  return result.of(node, as_operator(node, type, operands));
}

ValueId qlinear_concat(Node& node) {
  std::vector<ValueId> pieces;
  for (size_t i = 2; i < node.input_count(); i += 3) pieces.push_back(dequantised_input(node, i));
  const QuantisedResult result(node, 0, 2);
  return result.of(node, as_operator(node, "Concat", pieces));
}

ValueId qlinear_softmax(Node& node) {
  const auto axes = softmax_axes(node, node.required<int64_t>("opset"));
  return QuantisedResult(node, 3).of(node, softmax_over(node, dequantised_input(node, 0), axes));
}

ValueId qlinear_add(Node& node) { return qlinear(node, "Add", 2); }
ValueId qlinear_mul(Node& node) { return qlinear(node, "Mul", 2); }
ValueId qlinear_sigmoid(Node& node) { return qlinear(node, "Sigmoid", 1); }
ValueId qlinear_leaky_relu(Node& node) { return qlinear(node, "LeakyRelu", 1); }
ValueId qlinear_average_pool(Node& node) { return qlinear(node, "AveragePool", 1); }
ValueId qlinear_global_average_pool(Node& node) { return qlinear(node, "GlobalAveragePool", 1); }

}  // namespace

OperatorTable qlinear_operators() {
  constexpr std::string_view kSums = "Sums are FP32, so they are rounded beyond 2^24.";
  constexpr std::string_view kLayout = "No `channels_last`.";
  return {
      {"ConvInteger", {conv_integer, kSums}},
      {"MatMulInteger", {mat_mul_integer, kSums}},
      {"QLinearConv", qlinear_conv},
      {"QLinearMatMul", qlinear_mat_mul},
      {"com.microsoft.QGemm", qgemm},
      {"com.microsoft.QLinearAdd", qlinear_add},
      {"com.microsoft.QLinearAveragePool", {qlinear_average_pool, kLayout}},
      {"com.microsoft.QLinearConcat", qlinear_concat},
      {"com.microsoft.QLinearGlobalAveragePool", {qlinear_global_average_pool, kLayout}},
      {"com.microsoft.QLinearLeakyRelu", qlinear_leaky_relu},
      {"com.microsoft.QLinearMul", qlinear_mul},
      {"com.microsoft.QLinearSigmoid", qlinear_sigmoid},
      {"com.microsoft.QLinearSoftmax", qlinear_softmax},
  };
}

}  // namespace foveal::importer::ops
