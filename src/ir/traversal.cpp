#include <algorithm>
#include <array>
#include <memory_resource>

#include "base/error.h"
#include "ir/budget.h"
#include "ir/intern.h"

namespace foveal::ir {
namespace {

Expr with_args(const Expr& expr, std::span<const Expr> args) {
  if (std::ranges::equal(args, expr->args)) return expr;
  if (expr->fn == Fn::load) {
    return intern({.fn = Fn::load, .kind = expr->kind, .integer = expr->integer, .args = args, .range = expr->range});
  }
  if (expr->fn != Fn::linear) return apply(expr->fn, args);
  std::vector<Term> terms;
  for (size_t i = 0; i < args.size(); ++i) terms.push_back({args[i], expr->coefficients[i]});
  return linear(std::move(terms), expr->integer);
}

/// The distinct nodes under a root, each after its arguments. Planning spends most of its time in such walks, so this
/// one keeps a small one on the stack, and leaves the nodes' reference counts alone.
class Walk {
 public:
  explicit Walk(const Expr& root) {
    std::pmr::vector<std::pair<const Expr*, size_t>> path(&memory_);
    path.reserve(static_cast<size_t>(depth_of(root)));
    order_.reserve(places_.size() / 2);
    path.emplace_back(&root, 0);
    while (!path.empty()) {
      auto& [expr, next] = path.back();
      if (next == (*expr)->args.size()) {
        append(*expr);
        path.pop_back();
      } else if (const Expr& arg = (*expr)->args[next++]; places_[slot_of(arg)] == kEmpty) {
        path.emplace_back(&arg, 0);
      }
    }
    Budget::spend({.work = 16 * static_cast<double>(order_.size())});
  }

  std::span<const Expr* const> order() const { return order_; }
  size_t place_of(const Expr& node) const { return places_[slot_of(node)]; }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  size_t slot_of(const Expr& node) const {
    const size_t mask = places_.size() - 1;
    size_t slot = node->hash & mask;
    while (places_[slot] != kEmpty && *order_[places_[slot]] != node) slot = (slot + 1) & mask;
    return slot;
  }

  void append(const Expr& node) {
    order_.push_back(&node);
    size_t first = order_.size() - 1;
    if (2 * order_.size() > places_.size()) {
      places_.assign(4 * places_.size(), kEmpty);
      first = 0;
    }
    for (size_t i = first; i < order_.size(); ++i) places_[slot_of(*order_[i])] = static_cast<uint32_t>(i);
  }

  std::array<std::byte, 1536> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(), std::pmr::new_delete_resource()};
  std::pmr::vector<const Expr*> order_{&memory_};
  std::pmr::vector<uint32_t> places_{64, kEmpty, &memory_};  ///< in `order_`: a hash table with open addressing
};

std::vector<Reference> find_references(const Expr& root) {
  const Walk walk(root);
  const auto refers = [](const Expr* expr) {
    return (*expr)->fn == Fn::load || (*expr)->fn == Fn::index || (*expr)->fn == Fn::accumulator;
  };
  std::vector<Reference> found;
  found.reserve(static_cast<size_t>(std::ranges::count_if(walk.order(), refers)));
  for (const Expr* expr : walk.order()) {
    if (!refers(expr)) continue;
    const Node& node = *expr->get();
    found.push_back({node.fn, node.kind, static_cast<uint16_t>(node.args.size()), static_cast<int32_t>(node.integer),
                     node.range.high});
  }
  return found;
}

}  // namespace

std::span<const Reference> references(const Expr& root) {
  const std::span<const Reference> kept = kept_references(root, find_references);
  Budget::spend({.work = 16 * static_cast<double>(kept.size())});
  return kept;
}

std::vector<Expr> post_order(const Expr& root) {
  const Walk walk(root);
  std::vector<Expr> order;
  order.reserve(walk.order().size());
  for (const Expr* node : walk.order()) order.push_back(*node);
  return order;
}

std::vector<Expr> loads(const Expr& root) {
  const Walk walk(root);
  std::vector<Expr> found;
  for (const Expr* node : walk.order()) {
    if ((*node)->fn == Fn::load) found.push_back(*node);
  }
  return found;
}

bool uses_axis(const Expr& root, int axis) {
  return std::ranges::any_of(Walk(root).order(),
                             [&](const Expr* node) { return (*node)->fn == Fn::index && (*node)->integer == axis; });
}

Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& replace) {
  const Walk walk(root);
  std::vector<Expr> rewritten;
  rewritten.reserve(walk.order().size());
  std::vector<Expr> args;
  args.reserve(4);
  for (const Expr* node : walk.order()) {
    args.clear();
    for (const Expr& arg : (*node)->args) args.push_back(rewritten[walk.place_of(arg)]);
    // Where the node simplifies to something else, that is made of parts which `replace` has already seen.
    const Expr rebuilt = with_args(*node, args);
    const bool is_new = rebuilt->fn == (*node)->fn && std::ranges::find(args, rebuilt) == args.end();
    rewritten.push_back(is_new ? replace(rebuilt) : rebuilt);
  }
  return rewritten.back();
}

Expr substitute(const Expr& root, std::span<const Expr> at) {
  return rewrite(root, [&](const Expr& node) {
    if (node->fn != Fn::index) return node;
    ensure(static_cast<size_t>(node->integer) < at.size(), "every loop variable has a substitute");
    return at[static_cast<size_t>(node->integer)];
  });
}

}  // namespace foveal::ir
