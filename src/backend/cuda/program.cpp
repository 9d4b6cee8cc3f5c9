#include "backend/cuda/program.h"

#include "backend/cuda/block.h"
#include "backend/cuda/executor.h"
#include "backend/cuda/selection.h"
#include "backend/cuda/tuner.h"
#include "base/thread_pool.h"

namespace foveal::backend::cuda {

CudaProgram::CudaProgram(std::shared_ptr<const GpuState> gpu, ir::Plan plan)
    : gpu_(std::move(gpu)), plan_(std::move(plan)) {
  const gpu::Device::Scope scope(gpu_->device);
  upload_constants();
  Selection selection = select_kernels(*gpu_, plan_, constants_);
  kernels_ = std::move(selection.kernels);
  functions_ = std::move(selection.functions);
  upload_weights();
  schedule_ = choose_schedule(*gpu_, plan_, stages_, constants_);
}

void CudaProgram::upload_constants() {
  Block block;
  std::vector<size_t> offsets;
  for (const ir::Buffer& buffer : plan_.buffers) {
    offsets.push_back(block.reserve(buffer.space == ir::Space::constant ? static_cast<size_t>(buffer.bytes) : 0));
  }
  constant_memory_ = gpu_->device.allocate(block.bytes());
  constants_.resize(plan_.buffers.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (plan_.buffers[i].space != ir::Space::constant) continue;
    const Tensor& tensor = *plan_.graph[plan_.buffers[i].source].constant;
    constants_[i] = constant_memory_.get() + offsets[i];
    gpu_->device.copy(constants_[i], tensor.data(), tensor.byte_size());
  }
}

void CudaProgram::upload_weights() {
  Block block;
  std::vector<size_t> offsets;
  for (const Kernel& kernel : kernels_) offsets.push_back(block.reserve(kernel.weight_bytes));
  Tensor packed(DType::u8, {static_cast<int64_t>(block.bytes())});
  parallel_for(static_cast<int64_t>(kernels_.size()), gpu_->settings.threads, [&](int64_t i) {
    const auto step = static_cast<size_t>(i);
    if (kernels_[step].pack) kernels_[step].pack(packed.data() + offsets[step]);
  });
  weights_ = gpu_->device.allocate(block.bytes());
  gpu_->device.copy(weights_.get(), packed.data(), block.bytes());
  for (size_t step = 0; step < kernels_.size(); ++step) {
    stages_.push_back({&kernels_[step], functions_[step]->handle, weights_.get() + offsets[step]});
  }
}

std::unique_ptr<Executor> CudaProgram::make_executor() const { return cuda::make_executor(*this); }

}  // namespace foveal::backend::cuda
