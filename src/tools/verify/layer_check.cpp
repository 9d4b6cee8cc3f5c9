#include "tools/verify/layer_check.h"

#include <algorithm>

#include "tools/verify/difference.h"

namespace foveal::tools {
namespace {

/// What shows a step's work best: its first result of reals. -1 where it has none.
ir::ValueId real_result_of(const ir::Graph& graph, const ir::Op& op) {
  const auto found = std::ranges::find_if(op.outputs, [&](ir::ValueId id) { return is_real(graph[id].dtype); });
  return found == op.outputs.end() ? -1 : *found;
}

/// Of merged layers, the worst one's: a layer of large numbers would hide the error of one beside it.
double error_of(const ir::Op& op, const Tensor& result, const Tensor& expected) {
  const auto* conv = op.as<ir::Conv>();
  if (conv == nullptr || conv->layers.size() < 2) return difference_of(result, expected).relative;
  const Shape& shape = result.shape();
  double worst = 0;
  for (const ir::Conv::Layer& layer : conv->layers) {
    const Columns own{shape[2] * shape[3], shape[1], layer.first_filter, layer.first_filter + layer.filters};
    worst = std::max(worst, difference_of(result, expected, own).relative);
  }
  return worst;
}

}  // namespace

LayerNames::LayerNames(const ir::Graph& imported) : nodes_(imported.origins), work_(nodes_.size()) {
  for (const ir::Op& op : imported.ops) {
    const auto* reduce = op.as<ir::Reduce>();
    if (op.as<ir::Conv>() == nullptr && (reduce == nullptr || reduce->body->fn != ir::Fn::mul)) continue;
    for (const int node : op.origins) work_[static_cast<size_t>(node)] = reduce != nullptr ? Work::product : Work::conv;
  }
}

/// An op also bears the names of earlier layers whose reshapes it reads through. A copy has its reader's names.
int LayerNames::node_of(const ir::Op& op) const {
  const bool is_copy = static_cast<bool>(passes::moved_by(op));
  const Work own = op.as<ir::Conv>() != nullptr ? Work::conv : Work::product;
  const auto found = std::find_if(op.origins.rbegin(), op.origins.rend(), [&](int node) {
    const Work work = work_[static_cast<size_t>(node)];
    return work == own || (is_copy && work != Work::other);
  });
  if (found != op.origins.rend()) return *found;
  return op.origins.empty() ? -1 : op.origins.back();
}

ir::Origin LayerNames::operator()(const ir::Op& op) const {
  const int node = node_of(op);
  if (node < 0) return {.type = std::string(ir::name_of(op.primitive))};
  ir::Origin origin = nodes_[static_cast<size_t>(node)];
  if (const auto* conv = op.as<ir::Conv>(); conv != nullptr && conv->layers.size() > 1) {
    origin.name.clear();
    for (const ir::Conv::Layer& layer : conv->layers) {
      origin.name += (&layer == conv->layers.data() ? "" : " + ") + nodes_[static_cast<size_t>(layer.origin)].name;
    }
  }
  return origin;
}

LayerCheck::LayerCheck(const Probe& probe, const LayerNames& names, Reference& reference)
    : probe_(probe), counterparts_(reference.watch_steps(probe.program().plan())) {
  const ir::Plan& plan = probe.program().plan();
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const ir::Op& op = plan.op(plan.steps[step]);
    const ir::ValueId result = real_result_of(plan.graph, op);
    if (result < 0 || counterparts_[result] < 0 || (op.origins.empty() && op.as<ir::Resample>() == nullptr)) continue;
    const ir::Origin node = names(op);
    layers_.push_back({static_cast<int>(step), node.name, node.type, probe.program().kernel_name(step),
                       plan.graph[result].dtype == DType::f16});
  }
}

void LayerCheck::take(const Reference& reference) {
  const ir::Plan& plan = probe_.program().plan();
  passes::ByValue<bool> has_other_rows;  // since a TopK chose otherwise
  for (const ir::Op& op : plan.graph.ops) {
    bool has = std::ranges::any_of(ir::inputs_of(op), [&](ir::ValueId id) { return has_other_rows[id]; });
    if (!has && op.as<ir::TopK>() != nullptr && counterparts_[op.output()] >= 0) {
      has = difference_of(probe_.read(op.output()), reference[counterparts_[op.output()]]).relative != 0;
    }
    for (const ir::ValueId id : op.outputs) has_other_rows[id] = has;
  }

  for (VerifiedLayer& layer : layers_) {
    const ir::Op& op = plan.op(plan.steps[static_cast<size_t>(layer.step)]);
    const ir::ValueId result = real_result_of(plan.graph, op);
    const Tensor& expected = reference[counterparts_[result]];
    layer.peak = std::max(layer.peak, peak_of(expected));
    if (has_other_rows[result]) continue;
    layer.error = std::max(layer.error.value_or(0), error_of(op, probe_.read(result), expected));
  }
}

}  // namespace foveal::tools
