#include "backend/cpu/conv/epilogue.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace foveal::backend::cpu {
namespace {

using ir::Expr;
using ir::Fn;
using Form = Activation::Form;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool is_number(const Expr& expr) {
  return expr->fn == Fn::constant && expr->kind == ir::Kind::real && std::isfinite(expr->real);
}

bool is_addend(const Expr& expr) {
  if (expr->fn != Fn::load) return false;
  const Expr coarse = without_enlarging(expr).load;
  return std::ranges::all_of(coarse->args, [](const Expr& at) { return ir::as_affine(at, 4).has_value(); });
}

/// Where `at[axis]` is that axis's loop variable over a power of two, and nothing else in `at` depends on the variable,
/// it becomes the variable of a shorter loop. Returns the power.
int take_shift(ir::Index& at, int axis) {
  Expr& position = at[static_cast<size_t>(axis)];
  if (position->fn != Fn::floor_div || position->args[0]->fn != Fn::index || position->args[0]->integer != axis)
    return 0;
  const int64_t divisor = ir::as_integer(position->args[1]).value_or(0);
  if (divisor < 2 || !std::has_single_bit(static_cast<uint64_t>(divisor)) ||
      std::ranges::count_if(at, [&](const Expr& other) { return ir::uses_axis(other, axis); }) > 1) {
    return 0;
  }
  position = ir::index(axis, position->range.high + 1);
  return std::countr_zero(static_cast<uint64_t>(divisor));
}

/// If `expr` is the commutative `fn` of an operand that passes `test` and another, it becomes the other.
/// Returns the operand taken, or null.
template <class Test>
Expr take(Expr& expr, Fn fn, const Test& test) {
  if (expr->fn != fn) return {};
  for (const size_t side : {1, 0}) {
    if (!test(expr->args[side])) continue;
    const Expr whole = expr;
    expr = whole->args[1 - side];
    return whole->args[side];
  }
  return {};
}

/// Takes off a product or a quotient with a number, and returns the factor.
float take_factor(Expr& expr) {
  if (const Expr factor = take(expr, Fn::mul, is_number)) return factor->real;
  if (expr->fn != Fn::div || !is_number(expr->args[1]) || !std::isnormal(expr->args[1]->real)) return 1;
  const Expr quotient = expr;
  expr = quotient->args[0];
  return 1 / quotient->args[1]->real;
}

/// Takes off a lower and an upper bound, in either order.
Activation take_bounds(Expr& expr) {
  Activation bounds{.form = Form::clamp, .low = -kInfinity, .high = kInfinity};
  Expr high = take(expr, Fn::min, is_number);
  const Expr low = take(expr, Fn::max, is_number);
  if (low) bounds.low = low->real;
  if (high) {
    bounds.high = high->real;
  } else if ((high = take(expr, Fn::min, is_number))) {
    bounds.high = std::max(high->real, bounds.low);
  }
  return bounds;
}

/// x * clamp(slope * x + offset), with positive factors outside the product or the clamp moved inside.
std::optional<Activation> match_gated(Expr expr, const Expr& x) {
  float scale = take_factor(expr);
  if (!take(expr, Fn::mul, [&](const Expr& factor) { return factor == x; })) return std::nullopt;
  scale *= take_factor(expr);
  if (!std::isnormal(scale) || scale < 0) return std::nullopt;
  const Activation bounds = take_bounds(expr);
  const Expr offset = take(expr, Fn::add, is_number);
  const float slope = take_factor(expr);
  if (expr != x || !offset) return std::nullopt;
  return Activation{Form::gated, bounds.low * scale, bounds.high * scale, slope * scale, offset->real * scale};
}

/// x / 2 * (1 + erf(slope * x)), with the half on either factor or on their product.
std::optional<Activation> match_gelu(Expr expr, const Expr& x) {
  float scale = take_factor(expr);
  Expr linear = take(expr, Fn::mul, [&](Expr factor) {
    take_factor(factor);
    return factor == x;
  });
  if (!linear) return std::nullopt;
  scale *= take_factor(linear) * take_factor(expr);
  if (scale != 0.5F || take(expr, Fn::add, is_number) != ir::real(1) || expr->fn != Fn::erf) return std::nullopt;
  Expr argument = expr->args[0];
  const float slope = take_factor(argument);
  if (argument != x) return std::nullopt;
  return Activation{.form = Form::gelu, .slope = slope};
}

std::optional<Activation> match_leaky(const Expr& expr, const Expr& x) {
  if (expr->fn != Fn::select) return std::nullopt;
  const Expr zero = ir::real(0);
  const Expr& condition = expr->args[0];
  if (condition->fn != Fn::less && condition->fn != Fn::less_equal) return std::nullopt;
  const bool negative_first = std::ranges::equal(condition->args, std::array{x, zero});
  if (!negative_first && !std::ranges::equal(condition->args, std::array{zero, x})) return std::nullopt;
  Expr negative = expr->args[negative_first ? 1 : 2];
  const float slope = take_factor(negative);
  if (negative != x || expr->args[negative_first ? 2 : 1] != x) return std::nullopt;
  return Activation{.form = Form::leaky, .slope = slope};
}

std::optional<Activation> match_activation(const Expr& expr, const Expr& x) {
  if (expr == x) return Activation{};
  const Expr sigmoid = ir::apply(Fn::sigmoid, {x});
  if (expr == sigmoid) return Activation{.form = Form::sigmoid};
  if (expr == x * sigmoid || expr == sigmoid * x) return Activation{.form = Form::silu};
  Expr bounded = expr;
  const Activation bounds = take_bounds(bounded);
  if (bounded == x) return bounds;
  if (const auto leaky = match_leaky(expr, x)) return leaky;
  if (const auto gelu = match_gelu(expr, x)) return gelu;
  return match_gated(expr, x);
}

}  // namespace

CoarseLoad without_enlarging(const Expr& load) {
  if (load->args.size() != 4 || load->kind != ir::Kind::real) return {load};
  ir::Index at = ir::position_of(load);
  const int y_shift = take_shift(at, 2);
  const int x_shift = take_shift(at, 3);
  return {ir::load(static_cast<ir::ValueId>(load->integer), DType::f32, at), y_shift, x_shift};
}

std::optional<FusedEpilogue> match_epilogue(const Expr& epilogue) {
  FusedEpilogue fused;
  Expr activated = epilogue;
  fused.after = take(activated, Fn::add, is_addend);

  Expr x = ir::accumulator();
  for (const Expr& node : ir::post_order(activated)) {
    Expr rest = node;
    const Expr addend = take(rest, Fn::add, is_addend);
    if (!addend || rest != ir::accumulator()) continue;
    fused.before = addend;
    x = node;
  }
  const auto activation = match_activation(activated, x);
  if (!activation) return std::nullopt;
  fused.activation = *activation;
  return fused;
}

}  // namespace foveal::backend::cpu
