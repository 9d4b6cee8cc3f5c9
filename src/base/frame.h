#pragma once

#include <cstdint>

#include "base/types.h"

namespace foveal {

/// Interleaved 8-bit samples. Alpha is ignored.
enum class PixelFormat : uint8_t { rgb, bgr, rgba, bgra, grey };

constexpr int bytes_per_pixel(PixelFormat format) {
  if (format == PixelFormat::grey) return 1;
  return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// An upright picture in memory that the caller owns and keeps unchanged until the call that reads it has ended.
struct FrameView {
  const uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int64_t pitch = 0;  ///< bytes from one row to the next, at least a row's own
  PixelFormat format = PixelFormat::rgb;
  Memory memory = Memory::host;
  void* ready = nullptr;  ///< for a device frame: a CUevent that the call waits for on the GPU, or null
};

}  // namespace foveal
