#include <algorithm>

#include "passes/fusion_limits.h"
#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

constexpr double kMemoryCost = 4;

/// Roughly the scalar operations of one evaluation.
double cost_of(const Expr& root) {
  double cost = 0;
  for (const Expr& node : post_order(root)) {
    if (node->fn == Fn::load) {
      cost += kMemoryCost;
    } else if (node->fn == Fn::pow || node->fn == Fn::fmod || (node->fn >= Fn::exp && node->fn <= Fn::cos)) {
      cost += 8;
    } else if (node->fn == Fn::floor_div || node->fn == Fn::floor_mod || node->fn == Fn::div) {
      cost += 3;
    } else if (node->fn > Fn::linear) {
      cost += 1;
    }
  }
  return cost;
}

double cost_of(const Graph& graph, Op& op) {
  const auto elements = static_cast<double>(element_count(graph[op.output()].shape));
  if (const auto* reduce = op.as<Reduce>()) {
    const auto terms = static_cast<double>(element_count(reduce->extents));
    return elements * (terms * cost_of(reduce->body) + cost_of(reduce->epilogue));
  }
  if (const auto* attention = op.as<Attention>()) {
    const Shape& values = graph[attention->values].shape;
    return elements / static_cast<double>(values[3]) * static_cast<double>(values[2]) * cost_of(attention->logit);
  }
  double cost = 0;
  for (const Expr* expr : expressions_of(op)) cost += elements * cost_of(*expr);
  return cost;
}

class Inliner {
 public:
  Inliner(Graph& graph, const Uses& uses, const Target& target)
      : graph_(graph), target_(target), is_output_(uses.is_output) {
    for (ValueId id = 0; static_cast<size_t>(id) < graph.values.size(); ++id) {
      readers_[id].assign(uses.readers[id].begin(), uses.readers[id].end());
    }
  }

  /// Readers come before writers, so a subexpression that several ways lead to is met when all of them are in place.
  void run() {
    for (size_t place = graph_.ops.size(); place-- > 0;) {
      const Op& op = graph_.ops[place];
      if (op.as<Concat>() != nullptr) read_pieces(op);
      if (op.as<Map>() != nullptr && !rounds(op)) try_to_inline(place);
      if (is_dead(op)) forget_reads(place);
    }
  }

 private:
  bool rounds(const Op& op) const { return graph_[op.output()].dtype == DType::f16; }
  bool is_dead(const Op& op) const {
    return std::ranges::all_of(op.outputs, [&](ValueId id) { return readers_[id].empty() && !is_output_[id]; });
  }

  /// The reader at `place` with `substitute_for` applied to its loads of `id`, unless a limit forbids that.
  std::optional<Op> rewritten(size_t place, ValueId id, const std::function<Expr(const Expr&)>& substitute_for) const {
    Op reader = graph_.ops[place];
    for (Expr* expr : expressions_of(reader)) {
      const int most_depth = std::max(depth_of(*expr), kMostFusedDepth);
      *expr = rewrite(*expr, [&](const Expr& node) {
        return node->fn == Fn::load && source_of(node) == id ? substitute_for(node) : node;
      });
      if (depth_of(*expr) > most_depth || post_order(*expr).size() > kMostFusedNodes) return std::nullopt;
    }
    const auto* conv = reader.as<Conv>();
    if (conv != nullptr && target_.accepts_epilogue &&
        !target_.accepts_epilogue(graph_, conv->epilogue, indices(graph_[reader.output()].shape))) {
      return std::nullopt;
    }
    return reader;
  }

  /// A value may have thousands of readers, and the one at hand is among the last.
  void forget_reads(size_t place) {
    for (const ValueId id : inputs_of(graph_.ops[place])) {
      std::vector<size_t>& readers = readers_[id];
      readers.erase(std::find(readers.rbegin(), readers.rend(), place).base() - 1);
    }
  }

  void replace(size_t place, Op reader) {
    forget_reads(place);
    graph_.ops[place] = std::move(reader);
    for (const ValueId id : inputs_of(graph_.ops[place])) readers_[id].push_back(place);
  }

  /// A load that stays within one piece of a Concat reads that piece.
  void read_pieces(const Op& op) {
    const Concat& concat = *op.as<Concat>();
    const auto axis = static_cast<size_t>(concat.axis);
    const auto from_piece = [&](const Expr& load) {
      Index at = position_of(load);
      for (const ValueId piece : concat.pieces) {
        const int64_t extent = graph_[piece].shape[axis];
        if (at[axis]->range.within(0, extent - 1)) return graph_.load(piece, at);
        at[axis] = at[axis] - extent;
      }
      return load;
    };
    for (const size_t place : std::vector(readers_[op.output()])) {
      if (auto reader = rewritten(place, op.output(), from_piece)) replace(place, std::move(*reader));
    }
  }

  void try_to_inline(size_t place) {
    Op& op = graph_.ops[place];
    const ValueId id = op.output();
    const Expr body = op.as<Map>()->body;
    bool stays = is_output_[id];
    double saved = 0;
    std::vector<std::pair<size_t, Op>> readers;
    for (const size_t at : readers_[id]) {
      Op& old = graph_.ops[at];
      auto reader = rewritten(at, id, [&](const Expr& load) { return instantiate(graph_, body, load->args); });
      if (!reader || std::ranges::count(inputs_of(*reader), id) > 0) {
        stays = true;
        continue;
      }
      saved += cost_of(graph_, old) - cost_of(graph_, *reader);
      readers.emplace_back(at, std::move(*reader));
    }
    if (!stays) {
      const auto elements = static_cast<double>(element_count(graph_[id].shape));
      saved += cost_of(graph_, op) + elements * kMemoryCost + static_cast<double>(target_.step_cost);
    }
    if (saved < 0 || (stays && !moved_by(op))) return;
    for (auto& [at, reader] : readers) {
      merge_origins(reader, op);
      replace(at, std::move(reader));
    }
  }

  Graph& graph_;
  const Target& target_;
  const ByValue<bool>& is_output_;
  ByValue<std::vector<size_t>> readers_;  ///< as they are now
};

}  // namespace

void fuse_maps(Graph& graph, const Uses& uses, const Target& target) { Inliner(graph, uses, target).run(); }

}  // namespace foveal::passes
