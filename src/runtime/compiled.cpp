#include "runtime/compiled.h"

#include "passes/pipeline.h"

namespace foveal::runtime {
namespace {

std::vector<TensorInfo> infos_of(const ir::Graph& graph, const std::vector<ir::Port>& ports) {
  std::vector<TensorInfo> infos;
  infos.reserve(ports.size());
  for (const ir::Port& port : ports) infos.push_back({port.name, graph[port.value].dtype, graph[port.value].shape});
  return infos;
}

/// Zeros in pageable memory, the kind for which an executor has the most to set up.
struct Blanks {
  std::vector<Tensor> tensors;
  std::vector<TensorView> views;

  explicit Blanks(const std::vector<TensorInfo>& infos) {
    for (const TensorInfo& info : infos) views.push_back(tensors.emplace_back(info.dtype, info.shape).view());
  }
};

}  // namespace

Compiled::Compiled(const backend::Backend& backend, ir::Graph graph)
    : inputs_(infos_of(graph, graph.inputs)),
      outputs_(infos_of(graph, graph.outputs)),
      program_(backend.compile(passes::make_plan(std::move(graph), backend.target()))) {
  give_back(take_executor());
}

std::unique_ptr<backend::Executor> Compiled::take_executor() {
  if (auto spare = executors_.take()) return spare;
  const Blanks inputs(inputs_);
  const Blanks outputs(outputs_);
  auto executor = program_->make_executor();
  warm_up([&] {
    executor->enqueue({.inputs = inputs.views, .outputs = outputs.views, .data = {.nms = {.max_detections = 1}}});
    executor->wait();
  });
  return executor;
}

void warm_up(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::numeric) throw;
  }
}

}  // namespace foveal::runtime
