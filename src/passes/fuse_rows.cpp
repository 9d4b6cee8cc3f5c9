// Nothing here knows a softmax or a normalisation by name, so one that is written out as primitives fuses too.
#include <algorithm>
#include <map>
#include <set>

#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

constexpr size_t kMostRowOps = 24;
constexpr size_t kMostStatistics = 4;

/// A RowMap that does the work of the ops at `places`; the last of them is the only one that others read.
struct RowFusion {
  RowMap rows;
  std::vector<size_t> places;
};

/// Follows a reduction through the ops that have a value for each of its rows, or for each element of them.
class RowFollower {
 public:
  RowFollower(const Graph& graph, const Uses& uses, size_t first, size_t axis)
      : graph_(graph), uses_(uses), per_row_(graph[graph.ops[first].output()].shape), whole_(per_row_) {
    whole_[axis] = graph.ops[first].as<Reduce>()->extents[0];
    fusion_.rows.axis = static_cast<int>(axis);
    frontier_.insert(first);
  }

  std::optional<RowFusion> longest() {
    std::optional<RowFusion> best;
    while (!frontier_.empty() && fusion_.places.size() < kMostRowOps) {
      fusion_.places.push_back(frontier_.extract(frontier_.begin()).value());
      const Op& op = graph_.ops[fusion_.places.back()];
      const ValueId id = op.output();
      fusion_.rows.body = absorbed(op);
      if (!fusion_.rows.body) break;
      if (frontier_.empty() && graph_[id].shape == whole_) best = fusion_;
      if (uses_.is_output[id] || graph_[id].dtype == DType::f16) break;
      members_[id] = fusion_.rows.body;
      frontier_.insert(uses_.readers[id].begin(), uses_.readers[id].end());
    }
    return best;
  }

 private:
  Expr absorbed(const Op& op) {
    const Shape& shape = graph_[op.output()].shape;
    if (const auto* map = op.as<Map>()) return shape == whole_ || shape == per_row_ ? in_members(map->body) : Expr();
    const auto* reduce = op.as<Reduce>();
    const auto axis = static_cast<size_t>(fusion_.rows.axis);
    auto& statistics = fusion_.rows.statistics;
    if (reduce == nullptr || reduce->reducer == Reducer::arg_max || reduce->body->kind != Kind::real ||
        shape != per_row_ || reduce->extents != Shape{whole_[axis]} || statistics.size() == kMostStatistics) {
      return {};
    }
    Index at = indices(per_row_);
    at.push_back(indices(whole_)[axis]);
    const Expr term = in_members(substitute(reduce->body, at));
    if (!term) return {};
    statistics.push_back({reduce->reducer, term});
    return in_members(with_accumulator(reduce->epilogue, statistic(statistics.size() - 1)));
  }

  /// With the members' own expressions in place of their loads. Null if one is read anywhere but in place.
  Expr in_members(const Expr& expr) const {
    for (const Expr& load : loads(expr)) {
      if (members_.contains(source_of(load)) && position_of(load) != indices(graph_[source_of(load)].shape)) return {};
    }
    return rewrite(expr, [&](const Expr& node) {
      return node->fn == Fn::load && members_.contains(source_of(node)) ? members_.at(source_of(node)) : node;
    });
  }

  const Graph& graph_;
  const Uses& uses_;
  Shape per_row_;
  Shape whole_;
  RowFusion fusion_;
  std::map<ValueId, Expr> members_;
  std::set<size_t> frontier_;  ///< readers of members that are not absorbed yet
};

}  // namespace

bool fuse_rows(Graph& graph, const Uses& uses, const Target& target) {
  std::set<size_t> taken;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    const auto* reduce = graph.ops[place].as<Reduce>();
    if (reduce == nullptr || reduce->extents.size() != 1 || reduce->extents[0] < 2 ||
        reduce->extents[0] > target.row_limit) {
      continue;
    }
    // The row's axis is one of those that the result keeps with an extent of 1.
    const Shape& shape = graph[graph.ops[place].output()].shape;
    for (size_t axis = 0; axis < shape.size() && !taken.contains(place); ++axis) {
      const auto fusion = shape[axis] == 1 ? RowFollower(graph, uses, place, axis).longest() : std::nullopt;
      if (!fusion || std::ranges::any_of(fusion->places, [&](size_t at) { return taken.contains(at); })) continue;
      // The others stay behind, dead.
      Op& last = graph.ops[fusion->places.back()];
      for (const size_t at : fusion->places) merge_origins(last, graph.ops[at]);
      last.primitive = fusion->rows;
      taken.insert(fusion->places.begin(), fusion->places.end());
    }
  }
  return !taken.empty();
}

}  // namespace foveal::passes
