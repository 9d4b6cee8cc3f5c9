#pragma once

#include <array>

#include "backend/cuda/uploader.h"
#include "ir/frame_layout.h"
#include "ir/graph.h"

namespace foveal::backend::cuda {

/// A host frame's way to the GPU. Interleaved rows are packed, without the pixels that resizing skips; YUV planes
/// keep their pitch.
class FrameUpload {
 public:
  /// Both outlive this. `fitted` is from ir::fit_frame, and describes the copy once that is queued.
  FrameUpload(const FrameView& frame, Memory memory, ir::Filter filter, portable::FittedFrame& fitted);

  size_t bytes() const { return bytes_; }
  void queue(Uploader& uploader, std::byte* to, CUstream stream) const;

 private:
  /// One plane, or several that are interleaved or adjacent.
  struct Stretch {
    uintptr_t first = 0;
    uintptr_t end = 0;
    size_t offset = 0;  ///< on the GPU
  };

  const FrameView& frame_;
  Memory memory_;
  portable::FittedFrame& fitted_;
  HostRows rows_;  ///< of an interleaved frame
  std::array<Stretch, 3> stretches_;
  size_t count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace foveal::backend::cuda
