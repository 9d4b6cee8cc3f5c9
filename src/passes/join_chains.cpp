// fuse_maps works from readers to writers and rebuilds a reader for each Map that it takes in, so a chain costs it the
// square of its length. In the other direction, joining a link rebuilds nothing but the next one.
#include <algorithm>

#include "passes/fusion_limits.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// So many links are left to fuse_maps, which may find that their readers take them in one by one.
constexpr int kShortChain = 16;

/// Of the chain that a Map ends.
struct Chain {
  int links = 0;
  size_t nodes = 0;  ///< at most, in a body that has been joined
};

class Joiner {
 public:
  Joiner(Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {}

  bool run() {
    bool changed = false;
    for (size_t place = 0; place < graph_.ops.size(); ++place) {
      const Op& op = graph_.ops[place];
      if (op.as<Map>() == nullptr) continue;
      int before = 0;
      for_each_read(op, [&](ValueId id) {
        if (uses_.read_only_by(id, place)) before = std::max(before, chains_[id].links);
      });
      chains_[op.output()].links = before + 1;
      if (before >= kShortChain && join(place)) changed = true;
    }
    return changed;
  }

 private:
  /// Whether the op at `place` alone reads the value that `load` does, and only element for element.
  bool is_link(const Expr& load, size_t place) const {
    const ValueId id = source_of(load);
    const Op& reader = graph_.ops[place];
    const Shape& shape = graph_[reader.output()].shape;
    if (chains_[id].nodes == 0 || !uses_.read_only_by(id, place) || graph_[id].dtype == DType::f16) return false;
    int reads = 0;
    for_each_read(reader, [&](ValueId other) { reads += static_cast<int>(other == id); });
    return reads == 1 && graph_[id].shape == shape && position_of(load) == indices(shape);
  }

  bool join(size_t place) {
    Op& op = graph_.ops[place];
    Expr& body = op.as<Map>()->body;
    size_t nodes = post_order(body).size();
    const Expr joined = rewrite(body, [&](const Expr& node) {
      if (node->fn != Fn::load || !is_link(node, place)) return node;
      const Op& link = graph_.ops[uses_.writer[source_of(node)]];
      const Expr& earlier = link.as<Map>()->body;
      const size_t together = nodes + chains_[link.output()].nodes;
      if (depth_of(body) + depth_of(earlier) > kMostFusedDepth || together > kMostFusedNodes) return node;
      nodes = together;
      merge_origins(op, link);
      return earlier;
    });
    chains_[op.output()].nodes = nodes;
    return std::exchange(body, joined) != joined;
  }

  Graph& graph_;
  const Uses& uses_;
  ByValue<Chain> chains_;
};

}  // namespace

bool join_chains(Graph& graph, const Uses& uses) { return Joiner(graph, uses).run(); }

}  // namespace foveal::passes
