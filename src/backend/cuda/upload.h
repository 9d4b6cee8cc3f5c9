#pragma once

#include "backend/cuda/gpu_state.h"

namespace foveal::backend::cuda {

/// Puts parts that never change on the GPU, or finds them there if another program has the same content.
/// `write` fills the zeroed memory of a part that is not empty, on any thread. An empty part gets a valid address too.
std::vector<gpu::Allocation> upload_shared(const GpuState& gpu, std::span<const size_t> sizes,
                                           const std::function<void(size_t part, std::byte* to)>& write);

}  // namespace foveal::backend::cuda
