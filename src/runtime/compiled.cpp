#include "runtime/compiled.h"

#include <algorithm>
#include <map>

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

template <class Graph, class Visit>
void for_each_weight(Graph& graph, const Visit& visit) {
  for (auto& value : graph.values) {
    if (value.constant) visit(*value.constant);
  }
  for (auto& op : graph.ops) {
    if (auto* conv = op.template as<ir::Conv>()) visit(conv->weights);
  }
}

/// Transposing a matrix or folding a scale makes the same new tensor for every shape, and a plan keeps its tensors.
ir::Plan sharing_weights(ir::Plan plan, const Compiled* sibling) {
  if (sibling == nullptr) return plan;
  std::multimap<std::pair<DType, Shape>, const Tensor*> known;
  for_each_weight(sibling->program().plan().graph,
                  [&](const Tensor& tensor) { known.emplace(std::pair(tensor.dtype(), tensor.shape()), &tensor); });
  for_each_weight(plan.graph, [&](Tensor& tensor) {
    const auto [first, end] = known.equal_range({tensor.dtype(), tensor.shape()});
    const auto same = std::find_if(first, end, [&](const auto& entry) {
      const std::byte* other = entry.second->data();
      return other == tensor.data() ||
             (tensor.size() > 0 && std::memcmp(other, tensor.data(), tensor.byte_size()) == 0);
    });
    if (same != end) tensor = *same->second;
  });
  return plan;
}

}  // namespace

Compiled::Compiled(const backend::Backend& backend, ir::Graph graph, const Compiled* sibling)
    : inputs_(infos_of(graph, graph.inputs)),
      outputs_(infos_of(graph, graph.outputs)),
      program_(backend.compile(sharing_weights(passes::make_plan(std::move(graph), backend.target()), sibling))) {
  give_back(take_executor());
}

std::unique_ptr<backend::Executor> Compiled::take_executor() {
  if (auto spare = executors_.take()) return spare;
  // A task on frames warms up with its own memory, and its outputs may be too large to stage on the host.
  if (inputs_.empty()) return program_->make_executor();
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
