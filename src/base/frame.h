#pragma once

#include <cstdint>

#include "base/types.h"

namespace foveal {

/// Interleaved 8-bit samples, of which alpha is ignored; or the planes that FrameView::yuv describes.
enum class PixelFormat : uint8_t { rgb, bgr, rgba, bgra, grey, yuv };

/// Of the interleaved formats.
constexpr int bytes_per_pixel(PixelFormat format) {
  if (format == PixelFormat::grey) return 1;
  return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

enum class ColourMatrix : uint8_t { bt601, bt709, bt2020 };
enum class ColourRange : uint8_t { limited, full };

/// How a decoder or camera lays out luma and chroma. The defaults are planar 8-bit 4:2:0. NV12 has `cr = cb + 1` and a
/// `chroma_step` of 2; P010 has `cr = cb + 2`, steps of 2 and 4, and 16 `bits`, since its 10 are the upper ones.
struct YuvLayout {
  const uint8_t* cb = nullptr;  ///< the first sample; FrameView::data is luma's
  const uint8_t* cr = nullptr;
  int64_t chroma_pitch = 0;
  uint8_t luma_step = 1;  ///< bytes from one sample to the next in a row
  uint8_t chroma_step = 1;
  uint8_t chroma_shift_x = 1;  ///< a chroma sample covers 2^shift pixels
  uint8_t chroma_shift_y = 1;
  uint8_t bits = 8;  ///< 8 to 16. Above 8, a sample is the low bits of an aligned little-endian word
  ColourMatrix matrix = ColourMatrix::bt601;
  ColourRange range = ColourRange::limited;
};

/// What makes the stored picture upright: first the transposition, then the mirrors.
/// A quarter turn clockwise is `transpose` and `mirror_x`.
struct Turn {
  bool transpose = false;
  bool mirror_x = false;  ///< left and right change places
  bool mirror_y = false;

  bool operator==(const Turn&) const = default;
};

/// A picture in memory that the caller owns and keeps unchanged until the call that reads it has ended.
struct FrameView {
  const uint8_t* data = nullptr;
  int width = 0;  ///< of the upright picture
  int height = 0;
  int64_t pitch = 0;  ///< bytes from one stored row to the next, at least a row's own
  PixelFormat format = PixelFormat::rgb;
  Memory memory = Memory::host;
  void* ready = nullptr;  ///< for a device frame: a CUevent that the call waits for on the GPU, or null
  Turn turn;
  YuvLayout yuv;  ///< only for PixelFormat::yuv

  int stored_width() const { return turn.transpose ? height : width; }
  int stored_height() const { return turn.transpose ? width : height; }
};

}  // namespace foveal
