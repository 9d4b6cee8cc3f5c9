#include "backend/cuda/gpu_state.h"

namespace foveal::backend::cuda {

GpuState::GpuState(int ordinal, const Settings& given)
    : settings(given),
      device(ordinal),
      machine(machine_for(device.properties(), given)),
      compiler(gpu::Nvrtc::find(device.properties().architecture, gpu::driver().version),
               device.properties().architecture, machine.architecture),
      cache(given.cache_folder.empty() ? DiskCache::default_folder() : given.cache_folder) {}

Function::Function(const gpu::Device& device, const std::string& image, int shared_bytes)
    : module(device.load_module(image)) {
  const gpu::Device::Scope scope(device);
  const gpu::Driver& driver = gpu::driver();
  gpu::check(driver.cuModuleGetFunction(&handle, module.get(), kEntryPoint), "finding a kernel");
  gpu::check(driver.cuFuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes),
             "giving a kernel its shared memory");
  // Kernels can share a multiprocessor only if they agree on how its memory is split between L1 and shared memory.
  gpu::check(driver.cuFuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                       CU_SHAREDMEM_CARVEOUT_MAX_SHARED),
             "giving a kernel its shared memory");
}

}  // namespace foveal::backend::cuda
