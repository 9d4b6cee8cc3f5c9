#include <numbers>

#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::real;

Expr where_negative(const Expr& x, const Expr& replacement) { return select(less(x, real(0)), replacement, x); }
Expr hard_step(const Expr& x, float slope, float offset) {
  return clamp(x * real(slope) + real(offset), real(0), real(1));
}
Expr exponential_unit(const Expr& x, float alpha) {
  return where_negative(x, (call(Fn::exp, x) - real(1)) * real(alpha));
}

/// log(1 + e^x), in a form that cannot overflow.
Expr smooth_ramp(const Expr& x) {
  return max(x, real(0)) + call(Fn::log, real(1) + call(Fn::exp, negated(magnitude(x))));
}

ValueId relu(Node& node) {
  return map_each(node, [](const Expr& x) { return max(x, number_like(x, 0)); });
}

ValueId leaky_relu(Node& node) {
  const float alpha = node.real("alpha", 0.01F);
  return map_reals(node, [&](const Expr& x) { return where_negative(x, x * real(alpha)); });
}

ValueId prelu(Node& node) {
  broadcastable(node, node.real_input(1), node.shape(0));
  return map_pairs(node, DType::f32, [](const Expr& x, const Expr& slope) { return where_negative(x, x * slope); });
}

/// A bound is an attribute before opset 11, and an input from then on.
std::optional<Expr> clip_bound(Node& node, const char* name, size_t i) {
  if (node.has_input(i)) return only_element(node, node.input(i));
  const auto bound = node.attribute<float>(name);
  if (!bound) return std::nullopt;
  node.real_input(0);
  return real(*bound);
}

ValueId clip(Node& node) {
  common_type(node);
  const auto low = clip_bound(node, "min", 1);
  const auto high = clip_bound(node, "max", 2);
  return map_each(node, [&](const Expr& x) {
    const Expr raised = low ? max(x, *low) : x;
    return high ? min(raised, *high) : raised;
  });
}

ValueId hard_sigmoid(Node& node) {
  const float alpha = node.real("alpha", 0.2F);
  const float beta = node.real("beta", 0.5F);
  return map_reals(node, [&](const Expr& x) { return hard_step(x, alpha, beta); });
}

ValueId hard_swish(Node& node) {
  return map_reals(node, [](const Expr& x) { return x * hard_step(x, 1.0F / 6, 0.5F); });
}

ValueId swish(Node& node) {
  const float alpha = node.real("alpha", 1);
  return map_reals(node, [&](const Expr& x) { return x * call(Fn::sigmoid, alpha == 1 ? x : x * real(alpha)); });
}

ValueId gelu(Node& node) {
  constexpr float kRootTwo = std::numbers::sqrt2_v<float>;
  constexpr float kRootOfTwoOverPi = kRootTwo * std::numbers::inv_sqrtpi_v<float>;
  const std::string form = node.text("approximate", "none");
  if (form != "none" && form != "tanh") refuse("the approximation '{}' is not supported", form);
  return map_reals(node, [&](const Expr& x) {
    const Expr step = form == "none" ? call(Fn::erf, x * real(1 / kRootTwo))
                                     : call(Fn::tanh, (x + x * x * x * real(0.044715F)) * real(kRootOfTwoOverPi));
    return x * real(0.5F) * (step + real(1));
  });
}

ValueId elu(Node& node) {
  const float alpha = node.real("alpha", 1);
  return map_reals(node, [&](const Expr& x) { return exponential_unit(x, alpha); });
}

ValueId selu(Node& node) {
  const float alpha = node.real("alpha", 1.67326319F);
  const float gamma = node.real("gamma", 1.05070102F);
  return map_reals(node, [&](const Expr& x) { return exponential_unit(x, alpha) * real(gamma); });
}

ValueId celu(Node& node) {
  const Expr alpha = real(node.real("alpha", 1));
  return map_reals(node,
                   [&](const Expr& x) { return where_negative(x, (call(Fn::exp, x / alpha) - real(1)) * alpha); });
}

ValueId thresholded_relu(Node& node) {
  const float alpha = node.real("alpha", 1);
  return map_reals(node, [&](const Expr& x) { return select(less(real(alpha), x), x, real(0)); });
}

ValueId shrink(Node& node) {
  const Expr bias = real(node.real("bias", 0));
  const Expr bound = real(node.real("lambd", 0.5F));
  return map_reals(node, [&](const Expr& x) {
    return select(less(x, negated(bound)), x + bias, select(less(bound, x), x - bias, real(0)));
  });
}

ValueId softplus(Node& node) { return map_reals(node, smooth_ramp); }

ValueId softsign(Node& node) {
  return map_reals(node, [](const Expr& x) { return x / (real(1) + magnitude(x)); });
}

ValueId mish(Node& node) {
  return map_reals(node, [](const Expr& x) { return x * call(Fn::tanh, smooth_ramp(x)); });
}

}  // namespace

OperatorTable activation_operators() {
  return {
      {"Celu", celu},
      {"Clip", clip},
      {"Elu", elu},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", hard_swish},
      {"LeakyRelu", leaky_relu},
      {"Mish", mish},
      {"PRelu", prelu},
      {"Relu", relu},
      {"Selu", selu},
      {"Shrink", {shrink, "Reals."}},
      {"Softplus", softplus},
      {"Softsign", softsign},
      {"Swish", swish},
      {"ThresholdedRelu", thresholded_relu},
  };
}

}  // namespace foveal::importer::ops
