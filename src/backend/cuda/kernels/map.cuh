// Map: each thread computes one vector of the output, in the order that the output has in memory.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

template <class P, class Body, class Pointers>
FOVEAL_DEVICE void map(const Launch& launch, const Pointers& tensors) {
  using Index = typename P::Index;
  Step step(launch);
  const Index at[] = {static_cast<Index>(step.part_for(blockIdx.x, gridDim.x)) * P::kThreads +
                      static_cast<Index>(threadIdx.x)};
  const float no_results[Body::kWidth] = {};
  step.begin();
  step.work_done();
  if (at[0] < P::kVectors) finish<Body>(step, tensors, at, Body::fetch(tensors, at), no_results);
  step.end();
}

}  // namespace foveal::kernels
