#pragma once

#include "base/frame.h"
#include "ir/portable/frame.h"

namespace foveal::ir {

/// From the first byte of a stored row to its last. In YUV that is luma's row.
int64_t row_bytes(const FrameView& frame);

/// From the first byte of a plane to its last: of the pixels or luma, and of either of a YUV frame's chroma planes.
int64_t plane_bytes(const FrameView& frame);
int64_t chroma_plane_bytes(const FrameView& frame);

/// All that kernels need of a frame, except its place. Throws a usage error for one that they could not read safely.
portable::FittedFrame describe_frame(const FrameView& frame);

}  // namespace foveal::ir
