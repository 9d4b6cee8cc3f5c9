#include "tools/verify/reference.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "passes/passes.h"
#include "passes/pipeline.h"

namespace foveal::tools {
namespace {

/// In multiply-adds of its convolution, which the evaluator does a few hundred million of in a second.
double evaluator_cost(const ir::Graph& graph) {
  constexpr double kInterpreted = 20;
  double cost = 0;
  for (const ir::Op& op : graph.ops) {
    double each = kInterpreted;
    if (const auto* conv = op.as<ir::Conv>())
      each += static_cast<double>(conv->weights.size()) / static_cast<double>(conv->bias.size());
    if (const auto* reduce = op.as<ir::Reduce>()) each *= static_cast<double>(element_count(reduce->extents));
    cost += each * static_cast<double>(element_count(graph[op.output()].shape));
  }
  return cost;
}

ir::Target without_fusions(ir::Target target) {
  target.accepts_epilogue = [](const ir::Graph& /*graph*/, const ir::Expr& /*epilogue*/, const ir::Index& /*at*/) {
    return false;
  };
  target.step_cost = target.unroll_limit = target.row_limit = target.attention_limit = 0;
  return target;
}

}  // namespace

Reference::Reference(ir::Graph imported) : graph_(std::move(imported)), imported_values_(graph_.values.size()) {}

/// An imported value is its own. One that a pass made is what it stands for, or what its Map makes of others.
/// What a value stands for may now be a slice of that very value, so from there on no Map is followed.
ir::ValueId Reference::counterpart(const ir::Graph& planned, const passes::Uses& uses, ir::ValueId id) {
  if (static_cast<size_t>(id) < imported_values_) return id;
  const ir::Value& value = planned[id];
  const auto* map = uses.written_by<ir::Map>(planned, id);
  ir::Expr body = value.stands_for || map == nullptr ? value.stands_for : map->body;
  if (!body) return -1;

  const passes::Uses no_maps;
  bool is_complete = true;
  body = ir::rewrite(body, [&](const ir::Expr& node) {
    if (node->fn != ir::Fn::load) return node;
    const ir::ValueId source = counterpart(planned, value.stands_for ? no_maps : uses, passes::source_of(node));
    is_complete = is_complete && source >= 0;
    return source >= 0 ? graph_.load(source, ir::position_of(node)) : node;
  });
  if (!is_complete) return -1;
  if (body->fn == ir::Fn::load && graph_[passes::source_of(body)].shape == value.shape &&
      ir::position_of(body) == ir::indices(value.shape)) {
    return passes::source_of(body);
  }
  const ir::ValueId made = graph_.add_value(is_real(value.dtype) ? DType::f32 : value.dtype, value.shape);
  graph_.ops.push_back({ir::Map{body}, {made}});
  return made;
}

passes::ByValue<ir::ValueId> Reference::watch_steps(const ir::Plan& plan) {
  passes::ByValue<bool> follows_nms;
  for (const ir::Op& op : plan.graph.ops) {
    const bool follows = std::ranges::any_of(ir::inputs_of(op), [&](ir::ValueId id) { return follows_nms[id]; });
    for (const ir::ValueId id : op.outputs) follows_nms[id] = follows || op.as<ir::Nms>() != nullptr;
  }

  const passes::Uses uses = passes::find_uses(plan.graph);
  passes::ByValue<ir::ValueId> counterparts(-1);
  const auto add = [&](ir::ValueId id) {
    if (!follows_nms[id]) counterparts[id] = counterpart(plan.graph, uses, id);
    if (counterparts[id] >= 0) watch(counterparts[id]);
  };
  for (const ir::Port& port : plan.graph.inputs) add(port.value);
  for (const ir::Op& op : plan.working_ops()) std::ranges::for_each(op.outputs, add);
  return counterparts;
}

void Reference::prepare(const backend::Backend& cpu, int64_t calls) {
  constexpr double kAffordable = 1e9;
  graph_.outputs.clear();
  for (const auto& entry : watched_) graph_.outputs.push_back({std::to_string(entry.first), entry.first});
  passes::prune(graph_);
  if (evaluator_cost(graph_) * static_cast<double>(calls) <= kAffordable) return;
  probe_.emplace(cpu, passes::make_plan(graph_, without_fusions(cpu.target())));
}

void Reference::run(const ProbeInput& input) {
  for (auto& entry : watched_) entry.second = {};
  // The CPU looks for NaN only when all is computed, and inside a model it may be harmless.
  if (probe_) probe_->run(input);
  const std::vector<Tensor> values = probe_ ? probe_->outputs() : ir::evaluate(graph_, input.tensors, input.data());
  for (size_t i = 0; i < values.size(); ++i) watched_[graph_.outputs[i].value] = values[i];
}

}  // namespace foveal::tools
