#include "ir/expr.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "ir/intern.h"
#include "ir/portable/scalar.h"

namespace foveal::ir {
namespace {

size_t arity(Fn fn) {
  if (fn == Fn::select) return 3;
  return fn >= Fn::floor_div && fn <= Fn::equal ? 2 : 1;
}

bool is_constant(const Expr& expr) { return expr->fn == Fn::constant; }
bool equals(const Expr& expr, float value) { return is_constant(expr) && expr->real == value; }

Kind kind_of(DType dtype) { return is_real(dtype) ? Kind::real : Kind::integer; }

Range range_of(DType dtype) {
  switch (dtype) {
    case DType::i32: return {INT32_MIN, INT32_MAX};
    case DType::i8: return {INT8_MIN, INT8_MAX};
    case DType::u8: return {0, UINT8_MAX};
    case DType::boolean: return {0, 1};
    default: return {};
  }
}

Expr real_node(Fn fn, std::span<const Expr> args) { return intern({.fn = fn, .args = args}); }

Expr make_select(std::span<const Expr> args) {
  ensure(args[0]->kind == Kind::integer && args[1]->kind == args[2]->kind, "a select's operands are of fitting kinds");
  const Range condition = args[0]->range;
  if (condition.low > 0 || condition.high < 0 || args[1] == args[2]) return args[1];
  if (condition.within(0, 0)) return args[2];
  if (args[1]->kind == Kind::real) return real_node(Fn::select, args);
  const Range range = {std::min(args[1]->range.low, args[2]->range.low),
                       std::max(args[1]->range.high, args[2]->range.high)};
  return integer_node(Fn::select, args, range);
}

Expr make_conversion(Fn fn, const Expr& arg) {
  ensure(arg->kind == (fn == Fn::to_real ? Kind::integer : Kind::real), "a conversion changes the kind");
  if (fn == Fn::to_real) return is_constant(arg) ? real(static_cast<float>(arg->integer)) : real_node(fn, {&arg, 1});
  if (is_constant(arg)) return integer(portable::to_integer(arg->real));
  constexpr int64_t kExact = int64_t{1} << 24;
  if (arg->fn == Fn::to_real && arg->args[0]->range.within(-kExact, kExact)) return arg->args[0];
  return integer_node(fn, {&arg, 1}, {});
}

Expr apply_to_reals(Fn fn, std::span<const Expr> args) {
  const Expr& a = args.front();
  const Expr& b = args.back();
  if (is_constant(a) && is_constant(b)) {
    const float result = compute(fn, a->real, b->real);
    return is_comparison(fn) ? integer(static_cast<int64_t>(result)) : real(result);
  }
  ensure(fn != Fn::floor_div && fn != Fn::floor_mod, "floor_div and floor_mod take integers");
  if (is_comparison(fn)) return integer_node(fn, args, {0, 1});
  if ((fn == Fn::add || fn == Fn::sub) && equals(b, 0)) return a;
  if ((fn == Fn::mul || fn == Fn::div || fn == Fn::pow) && equals(b, 1)) return a;
  if ((fn == Fn::add && equals(a, 0)) || (fn == Fn::mul && equals(a, 1))) return b;
  if (fn == Fn::pow && equals(b, 2)) return a * a;
  return real_node(fn, args);
}

}  // namespace

Expr real(float value) { return intern({.real = value}); }

Expr integer(int64_t value) { return intern({.kind = Kind::integer, .integer = value, .range = {value, value}}); }

Expr index(int axis, int64_t extent) {
  if (extent <= 1) return integer(0);
  return intern({.fn = Fn::index, .kind = Kind::integer, .integer = axis, .range = {0, extent - 1}});
}

Index indices(const Shape& shape, int first_axis) {
  Index at;
  for (const int64_t extent : shape) at.push_back(index(first_axis++, extent));
  return at;
}

Expr accumulator(Kind kind) { return intern({.fn = Fn::accumulator, .kind = kind}); }

Expr statistic(size_t number) { return intern({.fn = Fn::accumulator, .integer = static_cast<int64_t>(number) + 1}); }

Reference Reference::to_value(ValueId value, DType dtype, size_t rank) {
  return {Fn::load, kind_of(dtype), static_cast<uint16_t>(rank), value, range_of(dtype).high};
}

Expr load(ValueId value, DType dtype, const Index& at) {
  for (const Expr& position : at) ensure(position->kind == Kind::integer, "an index is an integer");
  return intern({.fn = Fn::load, .kind = kind_of(dtype), .integer = value, .args = at, .range = range_of(dtype)});
}

Expr apply(Fn fn, std::span<const Expr> args) {
  ensure(fn >= Fn::floor_div && args.size() == arity(fn), "a function gets its number of operands");
  if (fn == Fn::select) return make_select(args);
  if (fn == Fn::to_real || fn == Fn::to_integer) return make_conversion(fn, args[0]);
  ensure(args.front()->kind == args.back()->kind, "a function's operands are of one kind");
  if (args[0]->kind == Kind::real) return apply_to_reals(fn, args);
  if (std::ranges::all_of(args, is_constant)) return integer(compute(fn, args.front()->integer, args.back()->integer));
  return apply_to_integers(fn, args);
}

Expr operator+(const Expr& a, const Expr& b) { return apply(Fn::add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return apply(Fn::sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return apply(Fn::mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return apply(Fn::div, {a, b}); }
Expr operator+(const Expr& a, int64_t b) { return a + integer(b); }
Expr operator-(const Expr& a, int64_t b) { return a - integer(b); }
Expr operator*(const Expr& a, int64_t b) { return a * integer(b); }
Expr floor_div(const Expr& a, int64_t b) { return apply(Fn::floor_div, {a, integer(b)}); }
Expr floor_mod(const Expr& a, int64_t b) { return apply(Fn::floor_mod, {a, integer(b)}); }

Expr dot(std::span<const Expr> at, const Strides& strides) {
  ensure(at.size() == strides.size(), "an index has the rank of its tensor");
  std::vector<Term> terms;
  for (size_t axis = 0; axis < at.size(); ++axis) terms.push_back({at[axis], strides[axis]});
  return linear(std::move(terms), 0);
}

Index unflatten(const Expr& flat, const Shape& shape) {
  const Strides strides = dense_strides(shape);
  Index at;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    at.push_back(floor_mod(floor_div(flat, strides[axis]), shape[axis]));
  return at;
}

std::optional<Affine> as_affine(const Expr& expr, size_t rank) {
  Affine affine{0, Strides(rank, 0)};
  const auto add = [&](const Expr& term, int64_t coefficient) {
    if (term->fn != Fn::index || static_cast<size_t>(term->integer) >= rank) return false;
    affine.strides[static_cast<size_t>(term->integer)] += coefficient;
    return true;
  };
  if (expr->kind != Kind::integer) return std::nullopt;
  if (expr->fn != Fn::constant && expr->fn != Fn::linear) return add(expr, 1) ? std::optional(affine) : std::nullopt;
  affine.offset = expr->integer;
  for (size_t i = 0; i < expr->args.size(); ++i) {
    if (!add(expr->args[i], expr->coefficients[i])) return std::nullopt;
  }
  return affine;
}

std::optional<int64_t> as_integer(const Expr& expr) {
  if (expr->fn != Fn::constant || expr->kind != Kind::integer) return std::nullopt;
  return expr->integer;
}

std::string_view name_of(Fn fn) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"constant", "index", "accumulator", "load",   "linear",  "floor_div", "floor_mod", "add",        "sub",
       "pow",      "fmod",  "mul",         "div",    "min",     "max",       "less",      "less_equal", "equal",
       "abs",      "exp",   "log",         "sqrt",   "tanh",    "erf",       "sigmoid",   "sin",        "cos",
       "floor",    "ceil",  "round",       "select", "to_real", "to_integer"});
  static_assert(kNames.size() == static_cast<size_t>(Fn::to_integer) + 1);
  return kNames.at(static_cast<size_t>(fn));
}

}  // namespace foveal::ir
