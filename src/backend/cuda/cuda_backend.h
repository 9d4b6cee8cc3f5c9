#pragma once

#include "backend/backend.h"

namespace foveal::backend::cuda {

/// Why no NVIDIA GPU is present, or nothing where one is, usable or not.
std::optional<std::string> absence();

/// Throws a device error with the cause and the remedy where the GPU, its driver or NVRTC is missing or unusable.
std::unique_ptr<Backend> open(int ordinal, const Settings& settings);

/// The first part of `open`. The context stays until the process ends.
void create_context(int ordinal);

}  // namespace foveal::backend::cuda
