#pragma once

#include "backend/cuda/frame_upload.h"
#include "backend/cuda/launch_graph.h"
#include "backend/cuda/strided_copy.h"

namespace foveal::backend::cuda {

/// Brings a call's data to the kernels and its results back. Dense device memory is used in place. All else passes
/// through buffers that are made when first needed, and kept. The device's context must be current.
class Staging {
 public:
  Staging(const GpuState& gpu, const ir::Plan& plan);

  /// Queues the uploads. `buffers` gets the addresses of the inputs and outputs.
  void before(const Call& call, CUstream stream, std::vector<std::byte*>& buffers);
  /// The frames of the call that `before` saw last, at their addresses on the GPU.
  std::span<const portable::FittedFrame> frames() const { return frames_; }
  /// Whether any of that call's input turned out to be in pageable memory.
  bool took_pageable() const { return took_pageable_; }
  /// Queues the downloads.
  void after(const Call& call, CUstream stream);
  /// Once the queue is empty: hands over the outputs that go to pageable memory.
  void deliver();
  void discard();
  /// Throws a usage error while such outputs are waiting.
  void require_delivered() const;

  const Transfers& transfers() const { return transfers_; }
  /// Whether any call has had the pool's help with its copies.
  bool has_helpers() const { return team_.has_shared(); }

 private:
  struct Port {
    std::string_view name;
    size_t buffer = 0;
    size_t bytes = 0;
    gpu::Allocation on_device;
    gpu::Allocation pinned;  ///< for an output to pageable memory, which a copy could not fill without a wait
    void* undelivered = nullptr;
    Memory memory = Memory::host;  ///< what the present call's tensor turned out to be in
  };

  std::byte* place_for(Port& port, const TensorView& view, std::string_view role) const;
  Memory memory_of(const FrameView& frame) const;
  void upload_frames(std::span<const FrameView> frames, CUstream stream);

  const gpu::Device& device_;
  const ir::Plan& plan_;
  const ir::Op* resample_ = nullptr;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Transfers transfers_;
  CopyTeam team_;
  Uploader uploader_;
  std::optional<StridedCopier> copier_;  ///< not for a plan on frames, whose outputs are foveal's own
  std::vector<FrameUpload> uploads_;
  gpu::Allocation pixels_;
  size_t pixel_bytes_ = 0;
  bool took_pageable_ = false;
  std::vector<portable::FittedFrame> frames_;
};

}  // namespace foveal::backend::cuda
