#include <algorithm>
#include <set>

#include "base/half.h"
#include "ir/precision.h"
#include "tools/verify/difference.h"
#include "tools/verify/layer_check.h"

namespace foveal::tools {
namespace {

/// A depthwise Conv multiplies on CUDA cores, with its weights as they are.
bool rounds_its_factors(const ir::Op& op) {
  const auto* conv = op.as<ir::Conv>();
  return conv != nullptr && (conv->groups == 1 || conv->weights.shape()[1] > 1 || conv->bias.size() > conv->groups);
}

}  // namespace

RangeCheck::RangeCheck(ir::Plan plan, LayerNames names, Reference& reference)
    : plan_(std::move(plan)), names_(std::move(names)), counterparts_(reference.watch_steps(plan_)) {}

void RangeCheck::take(const Reference& reference) {
  const auto measure = [&](ir::ValueId id) {
    if (counterparts_[id] >= 0) peaks_[id] = std::max(peaks_[id], peak_of(reference[counterparts_[id]]));
  };
  for (const ir::Port& port : plan_.graph.inputs) measure(port.value);
  for (const ir::Op& op : plan_.graph.ops) {
    std::ranges::for_each(op.outputs, measure);
    if (counterparts_[op.output()] >= 0 || (op.as<ir::Concat>() == nullptr && !passes::moved_by(op))) continue;
    double peak = 0;
    for (const ir::ValueId id : ir::inputs_of(op)) peak = std::max(peak, peaks_[id]);
    peaks_[op.output()] = peak;
  }
}

std::string RangeCheck::start_of_nan(const Reference& reference) const {
  for (const ir::Op& op : plan_.working_ops()) {
    if (counterparts_[op.output()] < 0 || !holds_nan(reference[counterparts_[op.output()]])) continue;
    const ir::Origin node = names_(op);
    return fmt::format(", which first shows in {} '{}'", node.type, node.name);
  }
  return {};
}

bool RangeCheck::reads_fp16(const ir::Op& op) const {
  return (op.as<ir::Conv>() != nullptr || op.as<ir::Attention>() != nullptr) && !ir::keeps_fp32(plan_.graph, op);
}

double RangeCheck::peak_of_operands(const ir::Op& op) const {
  if (const auto* conv = op.as<ir::Conv>()) return peaks_[conv->input];
  const ir::Attention& attention = *op.as<ir::Attention>();
  return std::max({peaks_[attention.queries], peaks_[attention.keys], peaks_[attention.values]});
}

/// An output that the file declares as FP16 is so in every plan.
double RangeCheck::peak_of_rounded_output(const ir::Op& op) const {
  const ir::ValueId result = op.output();
  const bool is_inner = plan_.graph[result].is_handed_on || plan_.buffer(result).space == ir::Space::arena;
  return plan_.graph[result].dtype == DType::f16 && is_inner ? peaks_[result] : 0;
}

double RangeCheck::peak_of_rounded_weights(const ir::Op& op) const {
  return reads_fp16(op) && rounds_its_factors(op) ? peak_of(op.as<ir::Conv>()->weights) : 0;
}

std::vector<RoundedPeak> RangeCheck::rounded_peaks() const {
  std::vector<RoundedPeak> peaks;
  for (const ir::Op& op : plan_.working_ops()) {
    const ir::Origin node = names_(op);
    const auto add = [&](const char* what, double peak) {
      if (peak > 0) peaks.push_back({node.name, node.type, what, peak});
    };
    if (reads_fp16(op) && rounds_its_factors(op) && plan_.graph[op.as<ir::Conv>()->input].dtype != DType::f16) {
      add("input", peak_of_operands(op));
    }
    add("weights", peak_of_rounded_weights(op));
    add(passes::moved_by(op) ? "input" : "output", peak_of_rounded_output(op));
  }
  std::ranges::stable_sort(peaks, std::greater{}, &RoundedPeak::peak);
  return peaks;
}

std::vector<int> RangeCheck::nodes_to_keep() const {
  const std::vector<RoundedPeak> peaks = rounded_peaks();
  if (peaks.empty() || peaks.front().peak <= kHalfMax) return {};
  // What comes this near on a few samples will overflow on another.
  constexpr double kNearLimit = kHalfMax / 2;
  std::set<int> nodes;
  for (const ir::Op& op : plan_.working_ops()) {
    if (peak_of_rounded_output(op) > kNearLimit || peak_of_rounded_weights(op) > kHalfMax ||
        (reads_fp16(op) && peak_of_operands(op) > kNearLimit)) {
      nodes.insert(names_.node_of(op));
    }
  }
  return {nodes.lower_bound(0), nodes.end()};
}

std::vector<int> RangeCheck::nodes_in_fp16() const {
  std::set<int> nodes;
  for (const ir::Op& op : plan_.working_ops()) {
    if (reads_fp16(op)) nodes.insert(names_.node_of(op));
  }
  return {nodes.lower_bound(0), nodes.end()};
}

}  // namespace foveal::tools
