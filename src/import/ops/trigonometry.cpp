// The functions that expressions lack are made of those that they have, so no backend needs code for them.
#include <numbers>

#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::real;

constexpr float kQuarterPi = std::numbers::pi_v<float> / 4;

Expr with_sign_of(const Expr& x, const Expr& size) { return select(less(x, real(0)), negated(size), size); }

/// Two identities bring the argument below tan(pi / 8), where eight terms of the series reach FP32's precision.
Expr arc_tangent(const Expr& x) {
  const Expr is_steep = less(real(1), magnitude(x));
  const Expr slope = select(is_steep, real(1) / magnitude(x), magnitude(x));
  const Expr is_turned = less(real(std::numbers::sqrt2_v<float> - 1), slope);
  const Expr t = select(is_turned, (slope - real(1)) / (slope + real(1)), slope);
  Expr series = real(1.0F / 15);
  for (int power = 13; power > 0; power -= 2) series = real(1 / static_cast<float>(power)) - series * (t * t);
  const Expr angle = series * t + select(is_turned, real(kQuarterPi), real(0));
  return with_sign_of(x, select(is_steep, real(2 * kQuarterPi) - angle, angle));
}

/// log(1 + x), corrected for the rounding of that sum.
Expr log_one_plus(const Expr& x) {
  const Expr sum = real(1) + x;
  const Expr corrected = select(equal(sum, real(1)), x, call(Fn::log, sum) * (x / (sum - real(1))));
  return select(less(x, real(1)), corrected, call(Fn::log, sum));
}

Expr arc_sine(const Expr& x) { return arc_tangent(x / call(Fn::sqrt, (real(1) - x) * (real(1) + x))); }
Expr arc_cosine(const Expr& x) { return arc_tangent(call(Fn::sqrt, (real(1) - x) / (real(1) + x))) * real(2); }
Expr tangent(const Expr& x) { return call(Fn::sin, x) / call(Fn::cos, x); }
Expr hyperbolic_cosine(const Expr& x) { return (call(Fn::exp, x) + call(Fn::exp, negated(x))) * real(0.5F); }
Expr hyperbolic_sine(const Expr& x) { return call(Fn::tanh, x) * hyperbolic_cosine(x); }

Expr area_sine(const Expr& x) {
  const Expr size = magnitude(x);
  const Expr inverse = real(1) / size;
  return with_sign_of(x, log_one_plus(size + size / (inverse + call(Fn::sqrt, inverse * inverse + real(1)))));
}

Expr area_cosine(const Expr& x) {
  return log_one_plus(x - real(1) + call(Fn::sqrt, x - real(1)) * call(Fn::sqrt, x + real(1)));
}

Expr area_tangent(const Expr& x) {
  return with_sign_of(x, log_one_plus(magnitude(x) * real(2) / (real(1) - magnitude(x))) * real(0.5F));
}

template <Expr (*kFunction)(const Expr&)>
ValueId composed(Node& node) {
  return map_reals(node, kFunction);
}

}  // namespace

OperatorTable trigonometry_operators() {
  return {
      {"Acos", composed<arc_cosine>},        {"Acosh", composed<area_cosine>},    {"Asin", composed<arc_sine>},
      {"Asinh", composed<area_sine>},        {"Atan", composed<arc_tangent>},     {"Atanh", composed<area_tangent>},
      {"Cosh", composed<hyperbolic_cosine>}, {"Sinh", composed<hyperbolic_sine>}, {"Tan", composed<tangent>},
  };
}

}  // namespace foveal::importer::ops
