#pragma once

#include "backend/cuda/launch_graph.h"

namespace foveal::backend::cuda {

/// Measures launches by the GPU's own clock. The device's context must be current.
class Stopwatch {
 public:
  explicit Stopwatch(const gpu::Device& device);

  /// Milliseconds between events on either side of what `work` queues on `stream`.
  double time(CUstream stream, const std::function<void()>& work) const;

 private:
  gpu::Event start_;
  gpu::Event stop_;
};

/// The microseconds that each step adds to a run of the plan as a chain, from the end of the step before to its own.
/// Unlike a kernel timed alone, that counts cold instruction caches and what dependent launch hides.
/// `prepare` gives the graph its call's arguments.
std::vector<double> time_steps(const GpuState& gpu, const ir::Plan& plan, std::span<const Stage> stages,
                               const Addresses& addresses, kernels::Trigger trigger,
                               const std::function<void(LaunchGraph&)>& prepare = {});

}  // namespace foveal::backend::cuda
