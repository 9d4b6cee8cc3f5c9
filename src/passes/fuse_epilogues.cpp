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
    for (const ValueId id : inputs_of(op)) depth = std::max(depth, depths[id]);
    if (op.as<Map>() == nullptr && op.as<Concat>() == nullptr) ++depth;
    for (const ValueId id : op.outputs) depths[id] = depth;
  }
  return depths;
}

/// An epilogue that does the work of the Maps at `places`; the last of them is the only one that others read.
struct Fusion {
  Expr epilogue;
  std::vector<size_t> places;
};

/// Follows a result through the Maps that keep its elements in row-major order, reshapes included.
class Follower {
 public:
  Follower(const Graph& graph, const Uses& uses, const ByValue<int>& depths, ValueId result, const Expr& epilogue)
      : graph_(graph), uses_(uses), depths_(depths), result_(result), shape_(graph[result].shape) {
    add(result, epilogue);
  }

  /// The longest fusion that `accepts`.
  Fusion longest(const std::function<bool(const Expr&)>& accepts) {
    Fusion best{members_.at(result_), {}};
    std::vector<size_t> places;
    while (!frontier_.empty() && places.size() < kMostAbsorbed) {
      const size_t place = frontier_.extract(frontier_.begin()).value();
      const Op& op = graph_.ops[place];
      const Expr epilogue = absorbed(op);
      if (!epilogue) break;
      places.push_back(place);
      if (frontier_.empty() && epilogue != best.epilogue && accepts(epilogue)) best = {epilogue, places};
      if (uses_.is_output[op.output()] || graph_[op.output()].dtype == DType::f16) break;
      add(op.output(), epilogue);
    }
    return best;
  }

 private:
  void add(ValueId id, const Expr& value) {
    members_[id] = value;
    frontier_.insert(uses_.readers[id].begin(), uses_.readers[id].end());
  }

  Expr absorbed(const Op& op) const {
    const Shape& shape = graph_[op.output()].shape;
    if (op.as<Map>() == nullptr || element_count(shape) != element_count(shape_)) return {};
    const Expr& body = op.as<Map>()->body;
    const Expr flat = dot(indices(shape), dense_strides(shape));
    for (const Expr& node : loads(body)) {
      const ValueId source = source_of(node);
      // Where two branches meet, the longer one takes the Map, and the other runs beside it.
      const bool fits = members_.contains(source) ? dot(node->args, dense_strides(graph_[source].shape)) == flat
                                                  : depths_[source] <= depths_[result_];
      if (!fits) return {};
    }
    const Index at = indices(shape_);
    const Expr moved = shape == shape_ ? body : substitute(body, unflatten(dot(at, dense_strides(shape_)), shape));
    return rewrite(moved, [&](const Expr& node) {
      return node->fn == Fn::load && members_.contains(source_of(node)) ? members_.at(source_of(node)) : node;
    });
  }

  const Graph& graph_;
  const Uses& uses_;
  const ByValue<int>& depths_;
  ValueId result_;
  Shape shape_;
  std::map<ValueId, Expr> members_;  ///< each as an epilogue
  std::set<size_t> frontier_;        ///< readers of members that are not absorbed yet
};

}  // namespace

void fuse_epilogues(Graph& graph, const Target& target) {
  const Uses uses(graph);
  const ByValue<int> depths = depths_of(graph);
  std::set<size_t> taken;
  struct Fused {
    Op op;
    Shape shape;  // its own, which the last Map may have changed
  };
  std::map<size_t, Fused> fused;  // by the place of the last Map that each absorbed, where all its operands are ready
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    Op op = graph.ops[place];
    Expr* epilogue = epilogue_of(op);
    if (epilogue == nullptr || uses.is_output[op.output()]) continue;
    const Shape shape = graph[op.output()].shape;
    const Fusion fusion = Follower(graph, uses, depths, op.output(), *epilogue).longest([&](const Expr& candidate) {
      return op.as<Conv>() == nullptr ||
             (candidate->kind == Kind::real &&
              (!target.accepts_epilogue || target.accepts_epilogue(graph, candidate, indices(shape))));
    });
    if (fusion.places.empty() || std::ranges::any_of(fusion.places, [&](size_t at) { return taken.contains(at); })) {
      continue;
    }
    *epilogue = fusion.epilogue;
    for (const size_t at : fusion.places) merge_origins(op, graph.ops[at]);
    taken.insert(fusion.places.begin(), fusion.places.end());
    op.outputs = graph.ops[fusion.places.back()].outputs;
    fused.emplace(fusion.places.back(), Fused{std::move(op), shape});
  }

  std::vector<Op> ops;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    const auto found = fused.find(place);
    ops.push_back(std::move(found == fused.end() ? graph.ops[place] : found->second.op));
    if (found == fused.end() || graph[ops.back().output()].shape == found->second.shape) continue;
    const ValueId reshaped = ops.back().output();
    ops.back().outputs = {graph.add_value(graph[reshaped].dtype, found->second.shape)};
    ops.push_back(copy_op(graph, ops.back().output(), reshaped, {}));
  }
  graph.ops = std::move(ops);
}

}  // namespace foveal::passes
