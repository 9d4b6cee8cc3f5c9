#include "backend/cuda/codegen/expression_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

#include "base/error.h"

namespace foveal::backend::cuda {
namespace {

using namespace ir;

bool fits_int(const Expr& expr) { return expr->range.within(-INT32_MAX, INT32_MAX); }

std::string integer_literal(int64_t value) {
  if (value >= -INT32_MAX && value <= INT32_MAX) return fmt::format(fmt::runtime(value < 0 ? "({})" : "{}"), value);
  return fmt::format("static_cast<long long>({}ULL)", static_cast<uint64_t>(value));
}

/// All but the branches of a select.
std::span<const Expr> unconditional_args(const Expr& expr) {
  return expr->args.first(expr->fn == Fn::select ? 1 : expr->args.size());
}

/// Whether it only chooses among constants and loads, with at most `selects` selects. It counts those down.
bool only_chooses(const Expr& expr, int& selects) {
  if (expr->fn != Fn::select) return expr->fn == Fn::load || expr->fn == Fn::constant;
  return --selects >= 0 && only_chooses(expr->args[1], selects) && only_chooses(expr->args[2], selects);
}

/// The x of x * sigmoid(x), or null.
Expr silu_argument(const Expr& expr) {
  for (size_t i = 0; expr->fn == Fn::mul && i < 2; ++i) {
    if (expr->args[i]->fn == Fn::sigmoid && expr->args[i]->args[0] == expr->args[1 - i]) return expr->args[1 - i];
  }
  return {};
}

std::string compute_real(Fn fn, const std::string& a, const std::string& b) {
  switch (fn) {
    case Fn::add: return fmt::format("{} + {}", a, b);
    case Fn::sub: return fmt::format("{} - {}", a, b);
    case Fn::mul: return fmt::format("{} * {}", a, b);
    case Fn::div: return fmt::format("{} / {}", a, b);
    case Fn::pow:
    case Fn::fmod: return fmt::format("{}f({}, {})", name_of(fn), a, b);
    case Fn::min: return fmt::format("portable::minimum({}, {})", a, b);
    case Fn::max: return fmt::format("portable::maximum({}, {})", a, b);
    case Fn::abs: return fmt::format("fabsf({})", a);
    case Fn::round: return fmt::format("rintf({})", a);
    case Fn::sigmoid: return fmt::format("portable::sigmoid({})", a);
    case Fn::to_real: return fmt::format("static_cast<float>({})", a);
    default: return fmt::format("{}f({})", name_of(fn), a);
  }
}

/// Whether a branch of a select is worth a jump: it loads, or calls something slow, that is not there already.
bool is_heavy(const Expr& branch, const std::unordered_map<const Node*, std::string>& names) {
  return std::ranges::any_of(post_order(branch), [&](const Expr& node) {
    return !names.contains(node.get()) && (node->fn == Fn::load || node->fn == Fn::pow);
  });
}

}  // namespace

std::string_view type_of(const Expr& expr) {
  if (expr->kind == Kind::real) return "float";
  return fits_int(expr) ? "int" : "long long";
}

std::string literal(float value) {
  if (!std::isfinite(value)) return fmt::format("__uint_as_float({:#x}U)", std::bit_cast<uint32_t>(value));
  return fmt::format("({:.8e}F)", value);
}

std::vector<Expr> early_loads(const Expr& root, int most_selects) {
  std::vector<Expr> found;
  std::unordered_set<const Node*> needed = {root.get()};
  const std::vector<Expr> order = post_order(root);
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (!needed.contains(node->get())) continue;
    if ((*node)->fn == Fn::load) found.push_back(*node);
    int selects = most_selects;
    for (const Expr& arg : only_chooses(*node, selects) ? (*node)->args : unconditional_args(*node))
      needed.insert(arg.get());
  }
  return found;
}

void ExpressionWriter::add_line(const std::string& line) { text_ += std::string(2 * depth_, ' ') + line + "\n"; }

std::string ExpressionWriter::returning(const Expr& expr) {
  add_line(fmt::format("return {};", write(expr)));
  return text_;
}

std::string ExpressionWriter::write(const Expr& expr) {
  if (expr->fn == Fn::constant) return expr->kind == Kind::real ? literal(expr->real) : integer_literal(expr->integer);
  if (const auto known = names_.find(expr.get()); known != names_.end()) return known->second;
  write_chain_below(expr);
  std::string name;
  if (expr->fn == Fn::select && (is_heavy(expr->args[1], names_) || is_heavy(expr->args[2], names_))) {
    name = write_branches(expr);
  } else {
    const std::string value = compute(expr);
    name = fmt::format("t{}", next_name_++);
    add_line(fmt::format("const {} {} = {};", type_of(expr), name, value));
  }
  named_.push_back(expr);
  return names_[expr.get()] = name;
}

/// From its far end, since recursing along a long chain would exhaust a small stack.
void ExpressionWriter::write_chain_below(const Expr& expr) {
  constexpr int kLongChain = 192;
  std::vector<Expr> chain;
  for (Expr link = expr; depth_of(link) > kLongChain; chain.push_back(link)) {
    link = std::ranges::max(unconditional_args(link), {}, ir::depth_of);
    if (names_.contains(link.get())) break;
  }
  for (; !chain.empty(); chain.pop_back()) write(chain.back());
}

std::string ExpressionWriter::write_branches(const Expr& select) {
  const std::string condition = write(select->args[0]);
  // What both branches use is computed once, or nested selects would double the text at each level.
  std::unordered_set<const Node*> in_first;
  for (const Expr& node : post_order(select->args[1])) in_first.insert(node.get());
  for (const Expr& node : post_order(select->args[2])) {
    if (in_first.contains(node.get())) write(node);
  }
  std::string name = fmt::format("t{}", next_name_++);
  add_line(fmt::format("{} {};", type_of(select), name));
  for (const size_t branch : {size_t{1}, size_t{2}}) {
    add_line(branch == 1 ? fmt::format("if ({} != 0) {{", condition) : "} else {");
    const size_t outer = named_.size();
    ++depth_;
    add_line(fmt::format("{} = {};", name, write(select->args[branch])));
    --depth_;
    for (; named_.size() > outer; named_.pop_back()) names_.erase(named_.back().get());
  }
  add_line("}");
  return name;
}

std::string ExpressionWriter::compute(const Expr& expr) {
  switch (expr->fn) {
    case Fn::index: return expr->integer == lane_axis_ ? "e" : fmt::format("at[{}]", expr->integer);
    case Fn::accumulator: return expr->integer == 0 ? "result" : fmt::format("result[{}]", expr->integer - 1);
    case Fn::load: return write_load_(*this, expr);
    case Fn::linear: return compute_linear(expr);
    default: break;
  }
  if (const Expr x = silu_argument(expr); x && coarse_) return fmt::format("coarse_silu({})", write(x));
  const Expr& last = expr->args.back();
  if (expr->fn == Fn::div && expr->kind == Kind::real && last->fn == Fn::constant && std::isnormal(1 / last->real)) {
    int exponent = 0;
    const bool is_exact = std::fabs(std::frexp(last->real, &exponent)) == 0.5F;
    if (is_exact || coarse_) return fmt::format("{} * {}", write(expr->args[0]), literal(1 / last->real));
  }
  std::vector<std::string> args;
  for (const Expr& arg : expr->args) args.push_back(write(arg));
  if (expr->fn == Fn::select) return fmt::format("{} != 0 ? {} : {}", args[0], args[1], args[2]);
  if (expr->kind == Kind::real) return compute_real(expr->fn, args.front(), args.back());
  return compute_integer(expr, args.front(), args.back());
}

/// Unsigned arithmetic wraps, so the sum is right wherever it fits, whatever its terms do on the way.
std::string ExpressionWriter::compute_linear(const Expr& expr) {
  const bool narrow = fits_int(expr);
  const auto unsigned_literal = [&](int64_t value) {
    return narrow ? fmt::format("{}U", static_cast<uint32_t>(value))
                  : fmt::format("{}ULL", static_cast<uint64_t>(value));
  };
  std::string sum;
  for (size_t i = 0; i < expr->args.size(); ++i) {
    sum += fmt::format("{} * {} + ", unsigned_literal(expr->coefficients[i]), write(expr->args[i]));
  }
  return fmt::format("static_cast<{}>({}{})", type_of(expr), sum, unsigned_literal(expr->integer));
}

std::string ExpressionWriter::compute_integer(const Expr& expr, const std::string& a, const std::string& b) const {
  const std::string_view type = std::ranges::all_of(expr->args, fits_int) ? "int" : "long long";
  switch (expr->fn) {
    case Fn::less: return fmt::format("{} < {}", a, b);
    case Fn::less_equal: return fmt::format("{} <= {}", a, b);
    case Fn::equal: return fmt::format("{} == {}", a, b);
    case Fn::to_integer: return fmt::format("portable::to_integer({})", a);
    case Fn::min: return fmt::format("least<{}>({}, {})", type, a, b);
    case Fn::max: return fmt::format("greatest<{}>({}, {})", type, a, b);
    case Fn::mul: return fmt::format("static_cast<unsigned {}>({}) * {}", type_of(expr), a, b);
    case Fn::div: return fmt::format("portable::truncating_div<{}>({}, {})", type, a, b);
    default: break;
  }
  ensure(expr->fn == Fn::floor_div || expr->fn == Fn::floor_mod, "every integer function has a text");
  if (expr->args[0]->range.low >= 0 && expr->args[1]->range.low > 0) {
    return fmt::format("static_cast<unsigned {}>({}) {} {}", type, a, expr->fn == Fn::floor_div ? '/' : '%', b);
  }
  return fmt::format("portable::{}<{}>({}, {})", name_of(expr->fn), type, a, b);
}

}  // namespace foveal::backend::cuda
