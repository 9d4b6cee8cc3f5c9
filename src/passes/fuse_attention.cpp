// Exporters write attention in many ways, with reshapes, scales and masks between its parts. Written out as one
// expression, they are all the same: a sum over the keys of values * exp(logit - its maximum) / the sum of those.
#include <algorithm>
#include <cmath>
#include <set>

#include "ir/axis_group.h"
#include "ir/precision.h"
#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

constexpr size_t kMostExpandedNodes = 128;
/// How many Maps back a product is written out. It bounds the recursion.
constexpr int kFarthestMap = 32;
/// Over fewer keys, the reductions are better written out.
constexpr int64_t kLeastKeys = 17;

/// All in the loop variables of the last product: its result's, then the key's, then the depth's.
struct Parts {
  Expr query, key, value;
  Expr logit;
  bool zero_for_nan = false;
  int64_t depth = 0;
  Op credit;  ///< has the origins of all that is replaced
};

bool is_product(const Reduce* reduce) {
  return reduce != nullptr && reduce->reducer == Reducer::sum && reduce->extents.size() == 1 &&
         reduce->body->fn == Fn::mul && reduce->body->kind == Kind::real;
}

/// The x of "0 where x is NaN, or else x", or null.
Expr guarded_by_zero(const Expr& expr) {
  if (expr->fn != Fn::select) return {};
  for (const Expr& x : {expr->args[1], expr->args[2]}) {
    const Expr is_number = apply(Fn::less_equal, {x, real(INFINITY)});
    if (expr == select(is_number, x, real(0)) || expr == select(integer(1) - is_number, real(0), x)) return x;
  }
  return {};
}

class AttentionFinder {
 public:
  AttentionFinder(const Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {
    for (const Op& op : graph.ops) {
      if (op.as<Map>() == nullptr) continue;
      for_each_read(op, [&](ValueId id) {
        if (follows_reduction_[id] || reduce_of(id) != nullptr) follows_reduction_[op.output()] = true;
      });
    }
  }

  std::optional<Parts> match(const Op& op, size_t weights_side) {
    bodies_.clear();
    const Reduce& product = *op.as<Reduce>();
    const auto key_axis = static_cast<int>(graph_[op.output()].shape.size());
    const Expr key_index = index(key_axis, product.extents[0]);
    Parts parts{.value = product.body->args[1 - weights_side], .credit = op};
    Expr weight = expanded(product.body->args[weights_side]);
    if (const Expr inner = guarded_by_zero(weight)) {
      weight = inner;
      parts.zero_for_nan = true;
    }
    const Expr logit = softmax_argument(weight, key_index);
    if (!logit) return std::nullopt;

    std::vector<Expr> products = loads(logit);
    std::erase_if(products, [&](const Expr& load) { return !is_product(reduce_of(source_of(load))); });
    if (products.size() != 1) return std::nullopt;
    const Expr score = products[0];
    const Reduce& scores = *reduce_of(source_of(score));
    parts.depth = scores.extents[0];
    const Expr term = term_at(scores, score, index(key_axis + 1, parts.depth));
    if (term->fn != Fn::mul) return std::nullopt;
    parts.query = term->args[0];
    parts.key = term->args[1];
    if (uses_axis(parts.query, key_axis)) std::swap(parts.query, parts.key);
    if (uses_axis(parts.query, key_axis)) return std::nullopt;

    const float scale = take_scale(parts.query, parts.credit) * take_scale(parts.key, parts.credit);
    const Expr scaled =
        with_accumulator(instantiate(graph_, scores.epilogue, score->args), accumulator() * real(scale));
    parts.logit = rewrite(logit, [&](const Expr& node) { return node == score ? scaled : node; });
    credit_back(product.body->args[weights_side], source_of(score), parts.credit);
    return parts;
  }

 private:
  const Reduce* reduce_of(ValueId id) const { return uses_.written_by<Reduce>(graph_, id); }

  /// With the Maps that follow reductions written out.
  Expr expanded(const Expr& expr, int distance = 0) {
    return rewrite(expr, [&](const Expr& node) {
      const Expr body = node->fn == Fn::load ? body_of(source_of(node), distance + 1) : Expr();
      return body ? instantiate(graph_, body, node->args) : node;
    });
  }

  /// Null for a value that is not written out.
  Expr body_of(ValueId id, int distance) {
    if (!follows_reduction_[id]) return {};
    const auto [entry, is_new] = bodies_.try_emplace(id);
    if (is_new && distance <= kFarthestMap) {
      const Expr body = expanded(uses_.written_by<Map>(graph_, id)->body, distance);
      if (post_order(body).size() <= kMostExpandedNodes) entry->second = body;
    }
    return entry->second;
  }

  Expr term_at(const Reduce& reduce, const Expr& load, const Expr& position) const {
    Index at = position_of(load);
    at.push_back(position);
    return instantiate(graph_, reduce.body, at);
  }

  /// Whether `result` is the reduction of `term` over the loop variable `key`.
  bool reduces(const Expr& result, Reducer reducer, const Expr& term, const Expr& key) {
    const Reduce* reduce = result->fn == Fn::load ? reduce_of(source_of(result)) : nullptr;
    return reduce != nullptr && reduce->reducer == reducer && reduce->extents == Shape{key->range.high + 1} &&
           reduce->epilogue == accumulator() && !uses_axis(result, static_cast<int>(key->integer)) &&
           expanded(term_at(*reduce, result, key)) == term;
  }

  Expr softmax_argument(const Expr& weight, const Expr& key) {
    if (weight->fn != Fn::div || weight->args[0]->fn != Fn::exp) return {};
    const Expr& lowered = weight->args[0]->args[0];
    const bool is_softmax = lowered->fn == Fn::sub && reduces(weight->args[1], Reducer::sum, weight->args[0], key) &&
                            reduces(lowered->args[1], Reducer::max, lowered->args[0], key);
    return is_softmax ? lowered->args[0] : Expr();
  }

  /// Follows a factor back through moves and constant scales. Without its scale it can be a view of a layer's output.
  float take_scale(Expr& factor, Op& credit) const {
    float scale = 1;
    while (factor->fn == Fn::load && uses_.written_by<Map>(graph_, source_of(factor)) != nullptr) {
      const Op& writer = graph_.ops[uses_.writer[source_of(factor)]];
      Expr body = instantiate(graph_, writer.as<Map>()->body, factor->args);
      float own = 1;
      if (body->fn == Fn::mul || body->fn == Fn::div) {
        const size_t number = body->fn == Fn::mul && body->args[0]->fn == Fn::constant ? 0 : 1;
        if (body->args[number]->fn != Fn::constant) break;
        own = body->fn == Fn::mul ? body->args[number]->real : 1 / body->args[number]->real;
        body = body->args[1 - number];
      }
      if (body->fn != Fn::load) break;
      scale *= own;
      factor = body;
      merge_origins(credit, writer);
    }
    return scale;
  }

  /// Credits the ops between the scores and the weights.
  void credit_back(const Expr& weights, ValueId scores, Op& credit) {
    std::set<ValueId> between;
    for (const Expr& load : loads(weights)) between.insert(source_of(load));
    for (size_t place = uses_.writer[credit.output()]; place-- > uses_.writer[scores];) {
      const Op& op = graph_.ops[place];
      if (!between.contains(op.output()) || (!body_of(op.output(), 0) && op.as<Reduce>() == nullptr)) continue;
      merge_origins(credit, op);
      for (const ValueId id : inputs_of(op)) between.insert(id);
    }
  }

  const Graph& graph_;
  const Uses& uses_;
  ByValue<bool> follows_reduction_;  ///< of Maps
  std::map<ValueId, Expr> bodies_;   ///< that one match has asked for
};

/// The axes of the last product's result, by the parts that move with them.
struct Roles {
  Roles(const Shape& shape, const Parts& parts) : rank(shape.size()) {
    for (size_t axis = 0; axis < rank; ++axis) {
      const auto moves = [&](const Expr& part) { return uses_axis(part, static_cast<int>(axis)); };
      if (!moves(parts.query) && !moves(parts.key) && !moves(parts.logit)) {
        columns.add(axis, shape[axis]);
      } else if (!moves(parts.key) && !moves(parts.value)) {
        queries.add(axis, shape[axis]);
      } else {
        (images.count() == 1 ? images : heads).add(axis, shape[axis]);
      }
    }
    if (heads.count() == 1) std::swap(images, heads);
  }

  Index position(const Expr& image, const Expr& head, const Expr& query, const Expr& column) const {
    Index at(rank);
    images.place(image, at);
    heads.place(head, at);
    queries.place(query, at);
    columns.place(column, at);
    return at;
  }

  /// A part in other loop variables, of which the first two are the image and the head.
  Expr moved(const Expr& part, const Expr& query, const Expr& column, const Expr& key, const Expr& depth) const {
    Index at = position(index(0, images.count()), index(1, heads.count()), query, column);
    at.insert(at.end(), {key, depth});
    return substitute(part, at);
  }

  size_t rank;
  AxisGroup images, heads, queries, columns;
};

/// The ops that do the work of `last`. The final one has its outputs.
std::vector<Op> attention_ops(Graph& graph, const Op& last, const Parts& parts, const Roles& roles) {
  std::vector<Op> ops;
  const int64_t keys = last.as<Reduce>()->extents[0];
  const int64_t queries = roles.queries.count();
  const int64_t columns = roles.columns.count();
  const auto operand = [&](int64_t rows, int64_t length, const Expr& body) {
    const ValueId id = graph.add_value(DType::f32, {roles.images.count(), roles.heads.count(), rows, length});
    ops.push_back({Map{body}, {id}, parts.credit.origins});
    return id;
  };
  const Expr none = integer(0);
  const Expr depth = index(3, parts.depth);
  const Attention attention{
      operand(queries, parts.depth, roles.moved(parts.query, index(2, queries), none, none, depth)),
      operand(keys, parts.depth, roles.moved(parts.key, none, none, index(2, keys), depth)),
      operand(keys, columns, roles.moved(parts.value, none, index(3, columns), index(2, keys), none)),
      roles.moved(parts.logit, index(2, queries), none, index(3, keys), none), parts.zero_for_nan};
  const ValueId mixed = graph.add_value(DType::f32, {roles.images.count(), queries, roles.heads.count(), columns});
  if (last.as<Reduce>()->epilogue == accumulator()) {
    const Index own = indices(graph[mixed].shape);
    graph[mixed].stands_for = graph.load(last.output(), roles.position(own[0], own[2], own[1], own[3]));
  }
  ops.push_back({attention, {mixed}, parts.credit.origins});
  const Index at = indices(graph[last.output()].shape);
  const Expr result =
      graph.load(mixed, {roles.images.flat(at), roles.queries.flat(at), roles.heads.flat(at), roles.columns.flat(at)});
  ops.push_back({Map{with_accumulator(last.as<Reduce>()->epilogue, result)}, last.outputs, last.origins});
  return ops;
}

}  // namespace

bool fuse_attention(Graph& graph, const Uses& uses, const Target& target) {
  const auto may_be_last = [](const Op& op) {
    return is_product(op.as<Reduce>()) && op.as<Reduce>()->extents[0] >= kLeastKeys;
  };
  if (target.attention_limit == 0 || std::ranges::none_of(graph.ops, may_be_last)) return false;
  AttentionFinder finder(graph, uses);
  std::vector<std::pair<size_t, Op>> replaced;  // only at the end, since the finder reads the ops
  std::multimap<size_t, Op> inserted;
  const auto replace = [&](size_t place, size_t weights_side) {
    const Op& op = graph.ops[place];
    const auto parts = finder.match(op, weights_side);
    if (!parts || keeps_fp32(graph, parts->credit)) return false;
    const Roles roles(graph[op.output()].shape, *parts);
    if (std::max(parts->depth, roles.columns.count()) > target.attention_limit) return false;
    std::vector<Op> ops = attention_ops(graph, op, *parts, roles);
    replaced.emplace_back(place, std::move(ops.back()));
    ops.pop_back();
    for (Op& earlier : ops) inserted.emplace(place, std::move(earlier));
    return true;
  };
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    if (may_be_last(graph.ops[place]) && !replace(place, 0)) replace(place, 1);
  }
  for (auto& [place, op] : replaced) graph.ops[place] = std::move(op);
  return insert_ops(graph, std::move(inserted));
}

}  // namespace foveal::passes
