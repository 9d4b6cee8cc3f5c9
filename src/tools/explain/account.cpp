#include "tools/explain/account.h"

#include <algorithm>
#include <set>

#include "ir/precision.h"

namespace foveal::tools {
namespace {

using ExplainedPrecision = std::pair<backend::Precision, std::string_view>;

ExplainedPrecision explain_fp32_plan(const backend::Backend& device, backend::Precision asked) {
  constexpr auto kFp32 = backend::Precision::fp32;
  if (device.device() == "cpu") return {kFp32, "the CPU computes in FP32"};
  return {kFp32, asked == kFp32 ? "the precision fp32 was asked for" : "this GPU has no tensor cores"};
}

/// In the terms of passes/choose_storage.cpp.
ExplainedPrecision explain_fp16_step(const ir::Graph& graph, const ir::Op& op, const backend::KernelFacts& facts) {
  constexpr auto kFp16 = backend::Precision::fp16;
  constexpr auto kFp32 = backend::Precision::fp32;
  const auto is_half = [&](ir::ValueId id) { return graph[id].dtype == DType::f16; };
  const bool stores = std::ranges::any_of(op.outputs, is_half);
  const bool reads = std::ranges::any_of(ir::inputs_of(op), is_half);
  if (facts.on_tensor_cores) {
    return {kFp16, stores ? "multiplies FP16 and sums in FP32; stores FP16 for a later layer"
                          : "multiplies FP16 and sums in FP32; stores FP32, as its result is not just for FP16 layers"};
  }
  if (ir::keeps_fp32(graph, op)) return {stores || reads ? kFp16 : kFp32, "computes in FP32, as --keep-fp32 asks"};
  if (stores) return {kFp16, "computes in FP32; stores FP16 for a later layer or an FP16 output"};
  if (reads) return {kFp16, "reads FP16; computes and stores in FP32"};
  return {kFp32, "FP16 pays only on the way into a layer"};
}

ExplainedPrecision explain_bf16_step(const ir::Graph& graph, const ir::Op& op, const backend::KernelFacts& facts) {
  constexpr auto kFp32 = backend::Precision::fp32;
  if (facts.in_bf16) return {backend::Precision::bf16, "multiplies BF16; sums and stores FP32"};
  if (ir::keeps_fp32(graph, op)) return {kFp32, "computes in FP32, as --keep-fp32 asks"};
  return {kFp32,
          op.as<ir::Conv>() != nullptr ? "no kernel in BF16 would be faster" : "BF16 pays only in a layer's products"};
}

/// What became of each operator that has no step.
std::vector<Folding> explain_foldings(const ir::Graph& graph) {
  using Result = ir::Origin::Result;
  std::vector<Folding> foldings;
  for (const ir::Origin& origin : graph.origins) {
    foldings.push_back(origin.result == Result::ops        ? Folding::unused
                       : origin.result == Result::constant ? Folding::constant
                                                           : Folding::unchanged);
  }
  for (const ir::Op& op : graph.ops) {
    for (const int origin : op.origins) {
      Folding& folding = foldings[static_cast<size_t>(origin)];
      folding = std::min(folding, op.as<ir::Concat>() != nullptr ? Folding::in_place : Folding::view);
    }
  }
  return foldings;
}

}  // namespace

std::vector<ExplainedStep> explain_steps(const Loaded& loaded, backend::Precision asked) {
  const runtime::Model& model = loaded.model;
  const backend::Program& program = model.program();
  const ir::Plan& plan = program.plan();
  bool network_began = false;
  std::vector<ExplainedStep> steps(plan.steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const ir::Op& op = plan.op(plan.steps[i]);
    ExplainedStep& step = steps[i];
    network_began = network_began || !op.origins.empty();
    step.stage = !loaded.predictor || !op.origins.empty() ? "network" : network_began ? "results" : "resize";
    step.kernel = program.kernel_name(i);
    step.facts = program.kernel_facts(i);
    const backend::Precision planned = model.backend().precision();
    std::tie(step.precision, step.precision_reason) =
        planned == backend::Precision::fp32
            ? explain_fp32_plan(model.backend(), asked)
            : (planned == backend::Precision::fp16 ? explain_fp16_step : explain_bf16_step)(plan.graph, op, step.facts);
    step.shape = plan.graph[op.output()].shape;
    std::set<size_t> nodes;
    for (const int place : plan.origins_of(plan.steps[i])) {
      const ir::Origin& origin = step.operators.emplace_back(plan.graph.origins[static_cast<size_t>(place)]);
      if (origin.node >= 0) nodes.insert(static_cast<size_t>(origin.node));
    }
    step.nodes.assign(nodes.begin(), nodes.end());
  }
  return steps;
}

std::vector<ExplainedNode> explain_nodes(const runtime::Model& model, const std::vector<ExplainedStep>& steps) {
  std::vector<ExplainedNode> nodes;
  // A layer such as Caffe's Dropout has no operator at all.
  for (const importer::ListedNode& node : model.file().nodes()) {
    nodes.push_back({node.name, node.type, "", {}, node.is_cut ? Folding::replaced : Folding::unchanged});
  }
  const ir::Graph& graph = model.program().plan().graph;
  const std::vector<Folding> foldings = explain_foldings(graph);
  for (size_t i = 0; i < foldings.size(); ++i) {
    const ir::Origin& origin = graph.origins[i];
    if (origin.node < 0) continue;
    ExplainedNode& node = nodes[static_cast<size_t>(origin.node)];
    node.folding = std::min(node.folding.value_or(foldings[i]), foldings[i]);
    if (!origin.note.empty()) node.note = origin.note;
  }
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const size_t place : steps[step].nodes) {
      nodes[place].steps.push_back(step);
      nodes[place].folding.reset();
    }
  }
  return nodes;
}

}  // namespace foveal::tools
