#include "backend/devices.h"

#include <algorithm>
#include <cctype>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"

namespace foveal::test {

using backend::Precision;

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const std::string& instructions : backend::cpu::instruction_sets()) {
    std::string name = "cpu_" + instructions;
    std::replace_if(
        name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    all.push_back({.name = name, .instructions = instructions});
  }
  all.push_back({.name = "cuda_fp32", .gpu = true});
  all.push_back({.name = "cuda_fp16", .gpu = true, .precision = Precision::fp16});
  return all;
}

std::vector<Device> convolution_devices() {
  std::vector<Device> all = devices();
  for (const std::string generation : {"sm_75", "sm_80"}) {
    all.push_back(
        {.name = "cuda_fp16_" + generation, .gpu = true, .precision = Precision::fp16, .instructions = generation});
  }
  return all;
}

std::optional<std::string> reason_to_skip(const Device& device) {
  return device.gpu ? backend::cuda::absence() : std::nullopt;
}

std::unique_ptr<backend::Backend> open(const Device& device, backend::Settings settings) {
  settings.precision = device.precision;
  settings.instructions = device.instructions;
  return device.gpu ? backend::cuda::open(0, settings) : backend::cpu::open(settings);
}

}  // namespace foveal::test
