#pragma once

#include <array>

#include "gpu/driver.h"
#include "ir/frame_layout.h"

namespace foveal::backend::cuda {

/// A host frame's way to the GPU. Interleaved rows are packed; YUV planes keep their pitch.
class FrameUpload {
 public:
  /// The frame has passed ir::describe_frame, and outlives this.
  explicit FrameUpload(const FrameView& frame);

  size_t bytes() const { return bytes_; }
  /// Queues the copies to `to`, and points `fitted` there.
  void queue(std::byte* to, CUstream stream, portable::FittedFrame& fitted) const;

 private:
  /// One plane, or several that are interleaved or adjacent.
  struct Stretch {
    uintptr_t first = 0;
    uintptr_t end = 0;
    size_t offset = 0;  ///< on the GPU
  };

  void queue_rows(std::byte* to, CUstream stream) const;

  const FrameView& frame_;
  std::array<Stretch, 3> stretches_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace foveal::backend::cuda
