// Simplifies integer expressions, so that a chain of reshapes, transposes and slices ends as a plain stride pattern
// wherever it is one. Rules that need exact arithmetic apply only where the range shows that nothing wraps.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "ir/budget.h"
#include "ir/intern.h"
#include "ir/portable/scalar.h"

namespace foveal::ir {
namespace {

constexpr double kExactLimit = 0x1p61;
/// An index has no more. Searching among more is charged for.
constexpr size_t kFewTerms = 32;

double magnitude(const Range& range) {
  return std::max(std::fabs(static_cast<double>(range.low)), std::fabs(static_cast<double>(range.high)));
}
bool bounded(const Expr& expr) { return magnitude(expr->range) < kExactLimit; }

struct Sum {
  std::vector<Term> terms;
  int64_t constant = 0;

  void add(const Expr& expr, int64_t factor) {
    if (terms.size() > kFewTerms) Budget::spend({.work = static_cast<double>(terms.size()) / 4});
    if (expr->fn == Fn::constant || expr->fn == Fn::linear) {
      constant = wrapping_add(constant, wrapping_mul(expr->integer, factor));
      for (size_t i = 0; i < expr->args.size(); ++i) add(expr->args[i], wrapping_mul(expr->coefficients[i], factor));
    } else if (const auto known = std::ranges::find(terms, expr, &Term::expr); known != terms.end()) {
      known->coefficient = wrapping_add(known->coefficient, factor);
    } else {
      terms.push_back({expr, factor});
    }
  }
};

Range range_of(const Sum& sum) {
  double largest = std::fabs(static_cast<double>(sum.constant));
  for (const auto& [expr, coefficient] : sum.terms) {
    largest += magnitude(expr->range) * std::fabs(static_cast<double>(coefficient));
  }
  if (largest >= kExactLimit) return {};
  Range range = {sum.constant, sum.constant};
  for (const auto& [expr, coefficient] : sum.terms) {
    range.low += coefficient * (coefficient > 0 ? expr->range.low : expr->range.high);
    range.high += coefficient * (coefficient > 0 ? expr->range.high : expr->range.low);
  }
  return range;
}

/// The divisor of a `fn` node, where it is a positive constant.
std::optional<int64_t> divisor_of(const Expr& expr, Fn fn) {
  if (expr->fn != fn) return std::nullopt;
  const auto divisor = as_integer(expr->args[1]);
  return divisor && *divisor > 0 && *divisor < INT32_MAX ? divisor : std::nullopt;
}

/// Joins neighbouring digits of one number: x % c + c * (x / c) is x, and x % c + c * (x / c % m) is x % (c * m).
bool join_digits(Sum& sum) {
  for (Term& low : sum.terms) {
    const auto base = divisor_of(low.expr, Fn::floor_mod);
    if (!base || low.coefficient == 0 || sum.terms.size() < 2) continue;
    Budget::spend({.work = static_cast<double>(sum.terms.size())});
    const Expr number = low.expr->args[0];
    const Expr quotient = floor_div(number, *base);
    for (Term& high : sum.terms) {
      if (high.coefficient != wrapping_mul(low.coefficient, *base)) continue;
      const auto digits = divisor_of(high.expr, Fn::floor_mod);
      const bool whole = high.expr == quotient;
      if (!whole && !(digits && high.expr == floor_mod(quotient, *digits))) continue;
      const int64_t factor = low.coefficient;
      low.coefficient = high.coefficient = 0;
      sum.add(whole ? number : floor_mod(number, *base * *digits), factor);
      return true;
    }
  }
  return false;
}

/// `factor` * `whole` + `rest`, with everything in `whole` that `factor` divides.
struct Split {
  Expr whole;
  Expr rest;
};

Split split(const Expr& expr, int64_t factor) {
  Sum sum;
  sum.add(expr, 1);
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (const Term& term : sum.terms) {
    if (term.coefficient % factor == 0) {
      whole.push_back({term.expr, term.coefficient / factor});
    } else {
      rest.push_back(term);
    }
  }
  return {linear(std::move(whole), portable::floor_div(sum.constant, factor)),
          linear(std::move(rest), portable::floor_mod(sum.constant, factor))};
}

/// (a + x / c) / d as (a * c + x) / (c * d), so that a number's digits have one form however they were reached.
Expr single_quotient(const Expr& sum, int64_t divisor) {
  for (size_t i = 0; i < sum->args.size() && divisor < INT32_MAX; ++i) {
    const Expr& term = sum->args[i];
    const auto inner = divisor_of(term, Fn::floor_div);
    if (!inner || sum->coefficients[i] != 1) continue;
    const Expr rest = sum - term;
    if (magnitude(rest->range) * static_cast<double>(*inner) + magnitude(term->args[0]->range) < kExactLimit) {
      return floor_div(rest * *inner + term->args[0], *inner * divisor);
    }
  }
  return {};
}

Expr divide(Fn fn, const Expr& number, int64_t divisor) {
  const bool quotient = fn == Fn::floor_div;
  if (divisor == 1) return quotient ? number : integer(0);
  const int64_t lowest = portable::floor_div(number->range.low, divisor);
  const int64_t highest = portable::floor_div(number->range.high, divisor);
  if (lowest == highest) return quotient ? integer(lowest) : number - wrapping_mul(lowest, divisor);

  if (number->fn == Fn::linear && bounded(number) && static_cast<double>(divisor) < kExactLimit) {
    if (const auto [whole, rest] = split(number, divisor); rest != number) {
      return quotient ? whole + floor_div(rest, divisor) : floor_mod(rest, divisor);
    }
    for (const int64_t coefficient : number->coefficients) {
      const int64_t factor = std::gcd(coefficient, divisor);
      if (factor == 1) continue;
      const auto [whole, rest] = split(number, factor);
      if (!rest->range.within(0, factor - 1)) continue;
      return quotient ? floor_div(whole, divisor / factor) : floor_mod(whole, divisor / factor) * factor + rest;
    }
    if (Expr single = quotient ? single_quotient(number, divisor) : Expr()) return single;
  }
  if (const auto inner = divisor_of(number, Fn::floor_div); inner && quotient && divisor < INT32_MAX) {
    return floor_div(number->args[0], *inner * divisor);
  }
  if (const auto inner = divisor_of(number, Fn::floor_mod); inner && *inner % divisor == 0) {
    const Expr& source = number->args[0];
    return quotient ? floor_mod(floor_div(source, divisor), *inner / divisor) : floor_mod(source, divisor);
  }
  return integer_node(fn, std::array{number, integer(divisor)},
                      quotient ? Range{lowest, highest} : Range{0, divisor - 1});
}

Expr multiply(const Expr& a, const Expr& b) {
  if (const auto factor = as_integer(a)) return linear({{b, *factor}}, 0);
  if (const auto factor = as_integer(b)) return linear({{a, *factor}}, 0);
  if (magnitude(a->range) * magnitude(b->range) >= kExactLimit) return integer_node(Fn::mul, std::array{a, b}, {});
  const auto [low, high] = std::minmax({a->range.low * b->range.low, a->range.low * b->range.high,
                                        a->range.high * b->range.low, a->range.high * b->range.high});
  return integer_node(Fn::mul, std::array{a, b}, {low, high});
}

Expr compare(Fn fn, const Expr& a, const Expr& b) {
  if (a == b) return integer(fn == Fn::less ? 0 : 1);
  if (a->range.high < b->range.low) return integer(fn == Fn::equal ? 0 : 1);
  if (a->range.low > b->range.high) return integer(0);
  if (fn == Fn::less && a->range.low == b->range.high) return integer(0);
  if (fn == Fn::less_equal && a->range.high == b->range.low) return integer(1);
  return integer_node(fn, std::array{a, b}, {0, 1});
}

Expr extreme(Fn fn, const Expr& a, const Expr& b) {
  if (a == b || a->range.high <= b->range.low) return fn == Fn::min ? a : b;
  if (b->range.high <= a->range.low) return fn == Fn::min ? b : a;
  return integer_node(fn, std::array{a, b},
                      {compute(fn, a->range.low, b->range.low), compute(fn, a->range.high, b->range.high)});
}

}  // namespace

Expr integer_node(Fn fn, std::span<const Expr> args, Range range) {
  if (range.low == range.high) return integer(range.low);
  return intern({.fn = fn, .kind = Kind::integer, .args = args, .range = range});
}

Expr linear(std::vector<Term> terms, int64_t constant) {
  Sum sum{.constant = constant};
  for (const Term& term : terms) sum.add(term.expr, term.coefficient);
  while (join_digits(sum)) {
  }
  std::erase_if(sum.terms, [](const Term& term) { return term.coefficient == 0; });
  if (sum.terms.empty()) return integer(sum.constant);
  if (sum.terms.size() == 1 && sum.terms[0].coefficient == 1 && sum.constant == 0) return sum.terms[0].expr;

  std::ranges::sort(sum.terms, {}, [](const Term& term) {
    return std::pair(term.expr->fn == Fn::index ? term.expr->integer : INT64_MAX, term.expr->hash);
  });
  const Range range = range_of(sum);
  std::vector<Expr> args;
  std::vector<int64_t> coefficients;
  args.reserve(sum.terms.size());
  coefficients.reserve(sum.terms.size());
  for (Term& term : sum.terms) {
    args.push_back(std::move(term.expr));
    coefficients.push_back(term.coefficient);
  }
  return intern({.fn = Fn::linear,
                 .kind = Kind::integer,
                 .integer = sum.constant,
                 .args = args,
                 .coefficients = coefficients,
                 .range = range});
}

Expr apply_to_integers(Fn fn, std::span<const Expr> args) {
  const Expr& a = args.front();
  const Expr& b = args.back();
  switch (fn) {
    case Fn::add: return linear({{a, 1}, {b, 1}}, 0);
    case Fn::sub: return linear({{a, 1}, {b, -1}}, 0);
    case Fn::mul: return multiply(a, b);
    case Fn::min:
    case Fn::max: return extreme(fn, a, b);
    case Fn::less:
    case Fn::less_equal:
    case Fn::equal: return compare(fn, a, b);
    case Fn::div:
    case Fn::floor_div:
    case Fn::floor_mod: {
      const int64_t divisor = as_integer(b).value_or(-1);
      if (divisor == 0) return integer(0);
      if (divisor < 0 || (fn == Fn::div && a->range.low < 0)) return integer_node(fn, args, {});
      return divide(fn == Fn::div ? Fn::floor_div : fn, a, divisor);
    }
    default: fail(ErrorKind::internal, "internal error: {} does not take integers", name_of(fn));
  }
}

}  // namespace foveal::ir
