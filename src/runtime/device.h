#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "backend/backend.h"

namespace foveal::runtime {

/// Opens "auto", "cpu", "cuda" or "cuda:N". `auto` takes the CPU only where no NVIDIA GPU is present, and says so in
/// a notice. Nothing else falls back: a GPU that cannot be used is a device error.
std::unique_ptr<backend::Backend> open_device(std::string_view device, const backend::Settings& settings);

/// The ordinal of the GPU that `open_device` would take, or nothing for the CPU.
std::optional<int> gpu_of(std::string_view device);

/// Does only the part of `open_device` that no cache can shorten: on a GPU, starts the driver and creates the context.
void start_device(std::string_view device);

}  // namespace foveal::runtime
