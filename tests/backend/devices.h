#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "backend/backend.h"

namespace foveal::test {

/// One way to run a plan. Its name ends each test's name: "cpu_avx2", "cuda_fp16", "cuda_fp16_sm_75".
struct Device {
  std::string name;
  bool gpu = false;
  backend::Precision precision = backend::Precision::fp32;
  std::string instructions;

  friend std::ostream& operator<<(std::ostream& stream, const Device& device) { return stream << device.name; }
};

/// Each instruction set of this CPU, and the GPU in FP32 and FP16.
std::vector<Device> devices();
/// Those, and the GPU's older generations of tensor-core kernels, which differ only in their convolutions.
std::vector<Device> convolution_devices();

/// Why this machine cannot try the device. A GPU that is present but unusable fails the tests instead.
std::optional<std::string> reason_to_skip(const Device& device);

std::unique_ptr<backend::Backend> open(const Device& device, backend::Settings settings = {.tune = false});

}  // namespace foveal::test
