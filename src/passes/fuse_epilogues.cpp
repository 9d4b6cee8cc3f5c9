#include <algorithm>
#include <map>
#include <set>

#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

constexpr size_t kMostAbsorbed = 32;

Expr* epilogue_of(Op& op) {
  if (auto* conv = op.as<Conv>()) return &conv->epilogue;
  auto* reduce = op.as<Reduce>();
  return reduce != nullptr && reduce->reducer != Reducer::arg_max ? &reduce->epilogue : nullptr;
}

/// The number of Convs, Pools and Reduces on the longest way to each value.
ByValue<int> depths_of(const Graph& graph) {
  ByValue<int> depths;
  for (const Op& op : graph.ops) {
    int depth = 0;
    for_each_read(op, [&](ValueId id) { depth = std::max(depth, depths[id]); });
    if (op.as<Map>() == nullptr && op.as<Concat>() == nullptr) ++depth;
    for (const ValueId id : op.outputs) depths[id] = depth;
  }
  return depths;
}

/// A value that has the elements of a result, each once, and what an epilogue has made of them.
struct Member {
  Expr epilogue;
  Index at;    ///< the position in this value, from the result's
  Index back;  ///< the position in the result, from this value's
};

/// The work of the Maps at `places`; the last of them is the only one that others read.
struct Fusion {
  Member last;
  std::vector<size_t> places;
};

Index substituted(Index positions, const Index& at) {
  for (Expr& position : positions) position = substitute(position, at);
  return positions;
}

/// Follows a result through the Maps that keep its elements in row-major order, or only transpose them.
class Follower {
 public:
  Follower(const Graph& graph, const Uses& uses, const ByValue<int>& depths, ValueId result, const Expr& epilogue)
      : graph_(graph), uses_(uses), depths_(depths), result_(result) {
    const Index at = indices(graph[result].shape);
    add(result, {epilogue, at, at});
  }

  /// The longest fusion that `accepts`.
  Fusion longest(const std::function<bool(const Expr&)>& accepts) {
    Fusion best{members_.at(result_), {}};
    std::vector<size_t> places;
    while (!frontier_.empty() && places.size() < kMostAbsorbed) {
      const size_t place = frontier_.extract(frontier_.begin()).value();
      const Op& op = graph_.ops[place];
      const auto member = absorbed(op);
      if (!member) break;
      places.push_back(place);
      if (frontier_.empty() && member->epilogue != best.last.epilogue && accepts(member->epilogue)) {
        best = {*member, places};
      }
      if (uses_.is_output[op.output()] || graph_[op.output()].dtype == DType::f16) break;
      add(op.output(), *member);
    }
    return best;
  }

 private:
  void add(ValueId id, const Member& member) {
    members_[id] = member;
    frontier_.insert(uses_.readers[id].begin(), uses_.readers[id].end());
  }

  /// The position in a Map's output whose `load` reads the member's own position, if there is exactly one.
  std::optional<Index> position_reading(const Expr& load, const Shape& shape) const {
    const Shape& source = graph_[source_of(load)].shape;
    const Index& from = members_.at(source_of(load)).at;
    const Index own = indices(shape);
    if (shape == source && position_of(load) == own) return from;
    if (dot(load->args, dense_strides(source)) == dot(own, dense_strides(shape))) {
      return unflatten(dot(from, dense_strides(source)), shape);
    }
    Index at = own;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      const auto found = static_cast<size_t>(std::ranges::find(load->args, own[axis]) - load->args.begin());
      if (found == source.size() || source[found] != shape[axis]) return std::nullopt;
      at[axis] = from[found];
    }
    return at;
  }

  std::optional<Member> absorbed(const Op& op) const {
    const Shape& shape = graph_[op.output()].shape;
    if (op.as<Map>() == nullptr || element_count(shape) != element_count(graph_[result_].shape)) return {};
    const Expr& body = op.as<Map>()->body;
    std::optional<Member> member;
    for (const Expr& node : loads(body)) {
      const ValueId source = source_of(node);
      if (!members_.contains(source)) {
        // Where two branches meet, the longer one takes the Map, and the other runs beside it.
        if (depths_[source] > depths_[result_]) return {};
        continue;
      }
      const auto at = position_reading(node, shape);
      if (!at || (member && member->at != *at)) return {};
      member = {{}, *at, substituted(members_.at(source).back, position_of(node))};
    }
    member->epilogue = rewrite(substitute(body, member.value().at), [&](const Expr& node) {
      const bool is_member = node->fn == Fn::load && members_.contains(source_of(node));
      return is_member ? members_.at(source_of(node)).epilogue : node;
    });
    return member;
  }

  const Graph& graph_;
  const Uses& uses_;
  const ByValue<int>& depths_;
  ValueId result_;
  std::map<ValueId, Member> members_;
  std::set<size_t> frontier_;  ///< readers of members that are not absorbed yet
};

}  // namespace

bool fuse_epilogues(Graph& graph, const Uses& uses, const Target& target) {
  const ByValue<int> depths = depths_of(graph);
  std::set<size_t> taken;
  struct Fused {
    Op op;
    Shape shape;  // its own, which the last Map may have changed
    Member last;
  };
  std::map<size_t, Fused> fused;  // by the place of the last Map that each absorbed, where all its operands are ready
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    if (epilogue_of(graph.ops[place]) == nullptr || uses.is_output[graph.ops[place].output()]) continue;
    Op op = graph.ops[place];
    Expr* epilogue = epilogue_of(op);
    const Shape shape = graph[op.output()].shape;
    const Fusion fusion = Follower(graph, uses, depths, op.output(), *epilogue).longest([&](const Expr& candidate) {
      return op.as<Conv>() == nullptr ||
             (candidate->kind == Kind::real &&
              (!target.accepts_epilogue || target.accepts_epilogue(graph, candidate, indices(shape))));
    });
    if (fusion.places.empty() || std::ranges::any_of(fusion.places, [&](size_t at) { return taken.contains(at); })) {
      continue;
    }
    *epilogue = fusion.last.epilogue;
    for (const size_t at : fusion.places) merge_origins(op, graph.ops[at]);
    taken.insert(fusion.places.begin(), fusion.places.end());
    op.outputs = graph.ops[fusion.places.back()].outputs;
    fused.emplace(fusion.places.back(), Fused{std::move(op), shape, fusion.last});
  }

  std::multimap<size_t, Op> inserted;
  for (auto& [place, own] : fused) {
    Op& op = graph.ops[place] = std::move(own.op);
    const ValueId moved = op.output();
    if (graph[moved].shape == own.shape && own.last.back == indices(own.shape)) continue;
    op.outputs = {graph.add_value(graph[moved].dtype, own.shape)};
    graph[op.output()].stands_for = graph.load(moved, own.last.at);
    inserted.emplace(place + 1, Op{Map{graph.load(op.output(), own.last.back)}, {moved}});
  }
  insert_ops(graph, std::move(inserted));
  return !fused.empty();
}

}  // namespace foveal::passes
