#include "backend/cuda/launch_graph.h"

#include <algorithm>

namespace foveal::backend::cuda {

using gpu::check;
using gpu::driver;

namespace {

/// Each step begins where the latest that it reads has ended, since only that part of a large tensor is still in L2.
std::vector<int> directions_of(const ir::Plan& plan) {
  std::vector<int> backwards;
  for (const ir::Step& step : plan.steps) {
    const bool turns = !step.after.empty() && backwards[static_cast<size_t>(std::ranges::max(step.after))] == 0;
    backwards.push_back(turns ? 1 : 0);
  }
  return backwards;
}

}  // namespace

std::vector<size_t> steps_before(const ir::Plan& plan, const Schedule& schedule, size_t step) {
  if (schedule.form == Schedule::Form::chain && step > 0) return {step - 1};
  return {plan.steps[step].after.begin(), plan.steps[step].after.end()};
}

template <class Use>
void LaunchGraph::with_parameters(Node& node, const Use& use) {
  const Kernel& kernel = *node.stage.kernel;
  std::array<void*, 3> arguments = {&node.launch, node.tensors.data(), node.frames.get()};
  if (node.thresholds) arguments[2] = node.thresholds.get();
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = node.stage.function;
  parameters.gridDimX = static_cast<unsigned>(kernel.blocks);
  parameters.blockDimX = static_cast<unsigned>(kernel.threads);
  parameters.gridDimY = parameters.gridDimZ = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.sharedMemBytes = static_cast<unsigned>(kernel.shared_bytes);
  parameters.kernelParams = arguments.data();
  use(&parameters);
}

LaunchGraph::LaunchGraph(const gpu::Device& device, const ir::Plan& plan, std::span<const Stage> stages,
                         const Schedule& schedule, const Addresses& addresses, Stamps stamps)
    : plan_(plan), buffers_(addresses.buffers) {
  try {
    build(device, stages, schedule, addresses, stamps);
  } catch (const Error&) {
    if (!schedule.launches_early) throw;
    nodes_.clear();  // a driver may refuse typed edges, and the plan is right without them
    build(device, stages, {schedule.form}, addresses, stamps);
  }
}

void LaunchGraph::build(const gpu::Device& device, std::span<const Stage> stages, const Schedule& schedule,
                        const Addresses& addresses, Stamps stamps) {
  CUgraph graph = nullptr;
  check(driver().cuGraphCreate(&graph, 0), "creating a graph");
  graph_ = device.own(graph, driver().cuGraphDestroy);

  const auto word_at = [](uint64_t* words, size_t place) {
    return words == nullptr ? nullptr : reinterpret_cast<unsigned long long*>(words + place);
  };
  const std::vector<int> backwards = directions_of(plan_);
  std::vector<CUgraphNode> last_nodes(plan_.steps.size());
  for (size_t step = 0; step < plan_.steps.size(); ++step) {
    const Stage& stage = stages[step];
    const ir::Op& op = plan_.op(plan_.steps[step]);
    std::vector<CUgraphNode> after;
    for (const size_t earlier : steps_before(plan_, schedule, step)) after.push_back(last_nodes[earlier]);
    for (int part = 0; part < stage.kernel->launches; ++part) {
      Node node{stage};
      node.launch = {stage.weights,
                     addresses.scratch[step],
                     addresses.status + step,
                     word_at(stamps.ends, step * kernels::kTraceWords),
                     schedule.trigger,
                     backwards[step],
                     part == 0 ? word_at(stamps.starts, step) : nullptr};
      for (const ir::ValueId id : stage.kernel->tensors) node.tensors.push_back(address_of(id));
      if (op.as<ir::Resample>() != nullptr) {
        node.frames = std::make_unique<kernels::Frames>();
        node.frames->first_image = part * kernels::kFramesPerLaunch;
      } else if (op.as<ir::Nms>() != nullptr) {
        node.thresholds = std::make_unique<kernels::Thresholds>();
        node.thresholds->score = INFINITY;
      }
      add_node(std::move(node), after, schedule.launches_early);
      after = {last_nodes[step] = nodes_.back().handle};
    }
  }

  CUgraphExec executable = nullptr;
  check(driver().cuGraphInstantiate(&executable, graph, 0), "instantiating a graph");
  executable_ = device.own(executable, driver().cuGraphExecDestroy);
}

void LaunchGraph::add_node(Node node, const std::vector<CUgraphNode>& after, bool launches_early) {
  const size_t typed = launches_early ? after.size() : 0;
  with_parameters(node, [&](const CUDA_KERNEL_NODE_PARAMS* parameters) {
    check(driver().cuGraphAddKernelNode(&node.handle, graph_.get(), after.data() + typed, after.size() - typed,
                                        parameters),
          "adding a kernel to a graph");
  });
  CUgraphEdgeData edge{};
  edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
  edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  for (size_t i = 0; i < typed; ++i) {
    check(driver().add_typed_edges(graph_.get(), &after[i], &node.handle, &edge, 1), "joining kernels in a graph");
  }
  nodes_.push_back(std::move(node));
}

void* LaunchGraph::address_of(ir::ValueId id) const {
  const ir::Placement& placement = plan_.placement(id);
  return buffers_[static_cast<size_t>(placement.buffer)] +
         static_cast<size_t>(placement.offset) * size_of(plan_.graph[id].dtype);
}

void LaunchGraph::move_buffer(size_t buffer, std::byte* address) {
  if (std::exchange(buffers_[buffer], address) == address) return;
  for (Node& node : nodes_) {
    for (size_t slot = 0; slot < node.tensors.size(); ++slot) {
      void* moved = address_of(node.stage.kernel->tensors[slot]);
      node.changed = std::exchange(node.tensors[slot], moved) != moved || node.changed;
    }
  }
}

void LaunchGraph::set_frames(std::span<const portable::FittedFrame> frames) {
  for (Node& node : nodes_) {
    for (size_t i = 0; node.frames && i < kernels::kFramesPerLaunch; ++i) {
      const size_t image = static_cast<size_t>(node.frames->first_image) + i;
      const portable::FittedFrame frame =
          frames.empty() ? portable::FittedFrame{} : frames[std::min(image, frames.size() - 1)];
      node.changed = node.changed || std::memcmp(&node.frames->frames[i], &frame, sizeof(frame)) != 0;
      std::memcpy(&node.frames->frames[i], &frame, sizeof(frame));
    }
  }
}

void LaunchGraph::set_thresholds(const kernels::Thresholds& thresholds) {
  for (Node& node : nodes_) {
    if (!node.thresholds || std::memcmp(node.thresholds.get(), &thresholds, sizeof(thresholds)) == 0) continue;
    *node.thresholds = thresholds;
    node.changed = true;
  }
}

void LaunchGraph::launch(CUstream stream) {
  for (Node& node : nodes_) {
    if (!node.changed) continue;
    with_parameters(node, [&](const CUDA_KERNEL_NODE_PARAMS* parameters) {
      check(driver().cuGraphExecKernelNodeSetParams(executable_.get(), node.handle, parameters),
            "changing a kernel's arguments");
    });
    node.changed = false;
  }
  check(driver().cuGraphLaunch(executable_.get(), stream), "launching the model");
}

void LaunchGraph::launch_one_by_one(CUstream stream,
                                    const std::function<void(size_t, const std::function<void()>&)>& around_step) {
  const auto launch_node = [&](const CUDA_KERNEL_NODE_PARAMS* kernel) {
    check(driver().cuLaunchKernel(kernel->func, kernel->gridDimX, 1, 1, kernel->blockDimX, 1, 1, kernel->sharedMemBytes,
                                  stream, kernel->kernelParams, nullptr),
          "launching a step");
  };
  auto node = nodes_.begin();
  for (size_t step = 0; step < plan_.steps.size(); ++step) {
    around_step(step, [&] {
      for (int left = node->stage.kernel->launches; left > 0; --left) with_parameters(*node++, launch_node);
    });
  }
}

}  // namespace foveal::backend::cuda
