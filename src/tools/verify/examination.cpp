#include "tools/verify/examination.h"

#include <algorithm>

#include "backend/cuda/kernel.h"
#include "passes/pipeline.h"
#include "runtime/device.h"
#include "tools/verify/layer_check.h"
#include "tools/verify/result_check.h"

namespace foveal::tools {
namespace {

/// Rounding the factors to FP16 alone moves the scores of a trained YOLOX-nano by 0.02 on some photos. In a quantised
/// model the last bit of a sum can become a whole step, and such steps move YOLOv8n's scores by 0.09 in any precision.
/// BF16 has three bits fewer than FP16.
double usual_tolerance(const ir::Graph& graph, backend::Precision precision) {
  const auto is_quantised = [](const ir::Origin& node) { return node.note.starts_with("quantised"); };
  if (std::ranges::any_of(graph.origins, is_quantised) || precision == backend::Precision::bf16) return 0.2;
  return precision == backend::Precision::fp32 ? 1e-3 : 5e-2;
}

/// The backend's own if it stores FP16, or else that of any GPU with tensor cores. Layers stay apart, so that each
/// has a peak of its own, even a shortcut whose result the real plan never stores.
ir::Target fp16_target(const backend::Backend& backend) {
  ir::Target target = backend.target();
  if (!target.half_storage) target = backend::cuda::target_for({.uses_tensor_cores = true});
  target.merged_filters = 0;
  return target;
}

void keep_the_worse(std::vector<VerifiedOutput>& worst, const std::vector<VerifiedOutput>& next) {
  if (worst.empty()) worst = next;
  for (size_t i = 0; i < next.size(); ++i) {
    if (next[i].is_judged && !worst[i].is_judged) worst[i] = next[i];
    if (next[i].is_judged != worst[i].is_judged) continue;
    worst[i].error = std::max(worst[i].error, next[i].error);
    worst[i].largest_difference = std::max(worst[i].largest_difference, next[i].largest_difference);
  }
}

/// A fault's first sentence. The rest is advice that the report improves on.
void keep_the_first(std::string& fault, const std::string& message) {
  if (fault.empty()) fault = message.substr(0, std::min(message.find(". "), message.find("; ")));
}

void conclude(Verification& report) {
  const auto diverges = [&](const VerifiedLayer& layer) { return layer.error.value_or(0) > report.tolerance; };
  const auto first = std::ranges::find_if(report.layers, diverges);
  if (first != report.layers.end()) report.first_divergence = first - report.layers.begin();
  const auto is_excused = [](const ResultChange& change) { return !change.excuse.empty(); };
  report.passed = report.fault.empty() && report.reference_fault.empty() &&
                  worst_error(report.outputs) <= report.tolerance &&
                  (!report.results || std::ranges::all_of(report.results->changes, is_excused));
}

}  // namespace

Examination Examiner::examine(const runtime::LoadOptions& load) const {
  ImportedGraph imported;
  std::optional<Loaded> loaded;
  const std::string refusal = numeric_error_of([&] { open(load, loaded, imported); });
  ensure(imported.graph.values.size() == imported_.graph.values.size(), "a model has one graph on every device");
  const auto own_backend = loaded ? nullptr : runtime::open_device(load.device, load.settings);
  const backend::Backend& backend = loaded ? loaded->model.backend() : *own_backend;

  Examination found = {.outputs = {imported.graph, imported.network_outputs}};
  Verification& report = found.report;
  report = {.model = on_cpu_->model.file().name(),
            .device = backend.device(),
            .description = backend.description(),
            .precision = backend.precision(),
            .input = !subject_.sources.empty() ? "frames" : (options_.inputs.empty() ? "noise" : "tensors"),
            .samples = std::max<int64_t>(std::ssize(frames_), 1),
            .tolerance = options_.tolerance.value_or(usual_tolerance(imported.graph, backend.precision()))};
  keep_the_first(report.fault, refusal);

  // A task's plan fuses the network's outputs away, so they come from a plan of the network alone.
  Reference reference(imported_.graph);
  const std::vector<ir::Port>& ports = found.outputs.network().outputs;
  for (const ir::Port& port : ports) reference.watch(port.value);
  const LayerNames names(imported.graph);
  RangeCheck range(passes::make_plan(imported.graph, fp16_target(backend)), names, reference);
  std::optional<Probe> network;
  std::optional<Probe> whole;
  std::optional<LayerCheck> layers;
  std::optional<ResultCheck> results;
  if (refusal.empty()) {
    network.emplace(backend, passes::make_plan(found.outputs.network(), backend.target()));
    whole.emplace(backend, without_reuse(passes::make_plan(imported.graph, backend.target())));
    layers.emplace(*whole, names, reference);
    if (on_cpu_->predictor) results.emplace(imported_.graph, *on_cpu_->predictor, 2 * report.tolerance, reference);
  }
  reference.prepare(on_cpu_->model.backend(), std::ssize(calls_));
  report.reference = reference.is_naive() ? "evaluator" : "cpu";

  double worst = -1;
  for (const Call& call : calls_) {
    reference.run(call.input);
    range.take(reference);
    std::vector<Tensor> expected;
    for (const ir::Port& port : ports) {
      if (!holds_nan(expected.emplace_back(reference[port.value])) || !report.reference_fault.empty()) continue;
      report.reference_fault = fmt::format("the output '{}' holds NaN{}", port.name, range.start_of_nan(reference));
    }

    double error = HUGE_VAL;
    if (whole) {
      const std::string fault = whole->run(call.input);
      keep_the_first(report.fault, fault);
      keep_the_first(report.fault, network->run(call.input));
      layers->take(reference);
      const std::vector<VerifiedOutput> outputs = found.outputs.compare(network->outputs(), expected);
      keep_the_worse(report.outputs, outputs);
      if (fault.empty()) error = worst_error(outputs);
      if (fault.empty() && results) {
        const auto take = [&] { results->take(whole->outputs().front(), reference, call.input, call.names); };
        keep_the_first(report.reference_fault, numeric_error_of(take));
        report.results = results->results();
      }
    }
    if (error <= worst) continue;
    worst = error;
    found.worst_input = call.input;
    found.worst_reference = std::move(expected);
  }

  if (layers) report.layers = layers->layers();
  report.fp16_range = range.rounded_peaks();
  found.nodes_in_fp16 = range.nodes_in_fp16();
  found.nodes_beyond_range = range.nodes_to_keep();
  conclude(report);
  return found;
}

}  // namespace foveal::tools
