#pragma once

#include "backend/cuda/launch_graph.h"

namespace foveal::backend::cuda {

/// The GPU memory that one run of a plan writes: the arena and the kernels' scratch.
struct Workspace {
  /// With `ports` it has room for the inputs and outputs too; otherwise their addresses are left null.
  /// `constants` is by buffer, and `scratch_bytes` by step. The status words are left for the caller to set.
  Workspace(const gpu::Device& device, const ir::Plan& plan, std::vector<std::byte*> constants,
            const std::vector<size_t>& scratch_bytes, bool ports);

  gpu::Allocation memory;
  size_t bytes = 0;
  Addresses addresses;
};

}  // namespace foveal::backend::cuda
