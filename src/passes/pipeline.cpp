#include "passes/pipeline.h"

#include <map>

#include "base/system.h"
#include "ir/budget.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

/// Each round merges one level of nested Concats, and walks the whole graph. A box decoder has three.
constexpr int kMostMergingRounds = 16;

/// In proportion to the graph, so that a shape of graph which a pass is slow on ends in an error and not in a hang.
ir::Cost planning_budget(const ir::Graph& graph) {
  size_t parts = 0;
  std::map<const std::byte*, size_t> weights;
  for (const ir::Op& op : graph.ops) {
    ++parts;
    ir::for_each_operand(op, [&](ir::ValueId) { ++parts; });
    if (const auto* conv = op.as<ir::Conv>()) weights[conv->weights.data()] = conv->weights.byte_size();
  }
  ir::Cost budget = {.bytes = (1 << 29) + (1 << 14) * static_cast<double>(parts),
                     .work = (1 << 30) + (1 << 20) * static_cast<double>(parts)};
  for (const auto& [data, bytes] : weights) budget.bytes += 8 * static_cast<double>(bytes);
  return budget;
}

}  // namespace

ir::Plan make_plan(ir::Graph graph, const ir::Target& target) {
  const ir::Budget budget(planning_budget(graph));
  const auto printed = environment("FOVEAL_PRINT_AFTER");
  Uses uses;
  const auto after = [&](std::string_view pass, bool changed = true) {
    if (changed) uses = prune(graph);
    if (printed == pass || printed == "all") fmt::print(stderr, "# after {}\n{}", pass, ir::to_string(graph));
    if (changed) ir::verify(graph);
  };

  // Where all is FP32, asking for it must not change the plan.
  for (ir::Origin& node : graph.origins)
    node.keeps_fp32 = node.keeps_fp32 && (target.half_storage || target.rounds_products);

  for (ir::Op& op : graph.ops) {
    auto* conv = op.as<ir::Conv>();
    if (conv != nullptr && !op.origins.empty()) conv->layers = {{op.origins.front(), 0, conv->bias.size()}};
  }

  after("import");
  after("fold_scales", fold_scales(graph, uses));
  after("fuse_attention", fuse_attention(graph, uses, target));
  after("expand_small_ops", expand_small_ops(graph, target));
  after("convolve_before_enlarging", convolve_before_enlarging(graph, uses, target));
  after("fuse_rows", fuse_rows(graph, uses, target));
  after("fuse_epilogues", fuse_epilogues(graph, uses, target));
  after("rejoin_slices", rejoin_slices(graph, uses));
  after("join_chains", join_chains(graph, uses));
  fuse_maps(graph, uses, target);
  after("fuse_maps");
  for (int round = 0; round < kMostMergingRounds && target.lazy_select && merge_concats(graph, uses); ++round) {
    after("merge_concats");
    fuse_maps(graph, uses, target);
    after("fuse_maps");
  }
  after("activate_pieces", activate_pieces(graph, uses, target));
  after("split_reductions", split_reductions(graph, target));
  insert_copies(graph, target);
  after("insert_copies");
  if (target.half_storage) {
    choose_storage(graph, uses);
    after("choose_storage");
  }
  after("merge_shortcuts", merge_shortcuts(graph, uses, target));
  after("merge_siblings", merge_siblings(graph, uses, target));
  after("join_layers", join_layers(graph, uses, target));

  ir::Plan plan{.graph = std::move(graph)};
  lay_out(plan, target);
  order_steps(plan);
  pack_arena(plan, target);
  verify_memory(plan, target);
  return plan;
}

}  // namespace foveal::passes
