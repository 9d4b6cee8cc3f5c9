#pragma once

#include "backend/cuda/launch_graph.h"

namespace foveal::backend::cuda {

/// Brings a call's data to the kernels and its results back. Device memory is used in place. Everything else passes
/// through buffers that are made when first needed, and kept. The device's context must be current.
class Staging {
 public:
  Staging(const gpu::Device& device, const ir::Plan& plan);

  /// Queues the uploads. `buffers` gets the addresses of the inputs and outputs.
  void before(const Call& call, CUstream stream, std::vector<std::byte*>& buffers);
  /// The frames of the call that `before` saw last, at their addresses on the GPU.
  std::span<const portable::FittedFrame> frames() const { return frames_; }
  /// Queues the downloads.
  void after(const Call& call, CUstream stream);
  /// Once the queue is empty: hands over the outputs that go to pageable memory.
  void deliver();
  void discard();
  /// Throws a usage error while such outputs are waiting.
  void require_delivered() const;

  const Transfers& transfers() const { return transfers_; }

 private:
  struct Port {
    size_t buffer = 0;
    size_t bytes = 0;
    gpu::Allocation on_device;
    gpu::Allocation pinned;  ///< for an output to pageable memory, which a copy could not fill without a wait
    void* undelivered = nullptr;
    const void* verified = nullptr;  ///< the last device pointer that was found to be one
  };

  bool is_used_in_place(Port& port, const TensorView& view, const char* role) const;
  std::byte* own_memory(Port& port) const;
  void upload_frames(std::span<const FrameView> frames, CUstream stream);
  void require_device_pointer(const void* pointer, const char* role) const;

  const gpu::Device& device_;
  const ir::Plan& plan_;
  const ir::Op* resample_ = nullptr;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  gpu::Allocation pixels_;
  size_t pixel_bytes_ = 0;
  std::vector<portable::FittedFrame> frames_;
  Transfers transfers_;
};

}  // namespace foveal::backend::cuda
