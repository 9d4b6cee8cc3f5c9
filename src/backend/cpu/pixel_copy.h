#pragma once

#include "base/frame.h"
#include "ir/portable/frame.h"

namespace foveal::backend::cpu {

/// Writes the fitted pixels of a host frame as rows of a colour `format`, on the calling thread.
void copy_pixels(const portable::FittedFrame& frame, PixelFormat format, uint8_t* to, int64_t pitch);

}  // namespace foveal::backend::cpu
