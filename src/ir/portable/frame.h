// A frame as kernels see it, and the colour of one of its pixels.
#pragma once

#include "ir/portable/boxes.h"

namespace foveal::portable {

/// From YUV to RGB. Samples are first brought to kSampleBits, and the factors have kFactorBits after the point.
struct YuvFactors {
  short luma, red_cr, green_cb, green_cr, blue_cb;
};

constexpr int kSampleBits = 12;
constexpr int kFactorBits = 13;
constexpr int kColourShift = kFactorBits + kSampleBits - 8;
constexpr int kNeutralChroma = 1 << (kSampleBits - 1);

/// The bits of FittedFrame::turn.
constexpr int kTranspose = 1;
constexpr int kMirrorX = 2;
constexpr int kMirrorY = 4;

/// A frame and its place in the network's input. All zeros is an empty slot, which has only padding.
struct FittedFrame {
  const unsigned char* data;
  const unsigned char* cb;  ///< null unless the frame is YUV
  const unsigned char* cr;
  long long pitch;
  double step_x, step_y;  ///< source pixels per fitted pixel
  int chroma_pitch;
  int width, height;                           ///< upright
  int left, top, fitted_width, fitted_height;  ///< a cropped frame reaches beyond the input
  BackMap back;
  YuvFactors factors;
  unsigned char pixel_bytes;       ///< of luma, in YUV
  unsigned char red, green, blue;  ///< each sample's offset in an interleaved pixel
  unsigned char turn;
  unsigned char chroma_bytes, chroma_shift_x, chroma_shift_y;
  unsigned char bits;
  unsigned char black;  ///< luma's, in 8 bits
};

struct Rgb {
  int red, green, blue;
};

/// In bytes. A pixel's are the sums of its column's and its row's.
struct Offsets {
  long long pixel, chroma;
};

/// Of a column (`horizontal`) or a row of the upright picture. Chroma is not interpolated, as it is not in OpenCV.
FOVEAL_PORTABLE Offsets offsets_of(const FittedFrame& frame, int position, bool horizontal) {
  if ((frame.turn & (horizontal ? kMirrorX : kMirrorY)) != 0) {
    position = (horizontal ? frame.width : frame.height) - 1 - position;
  }
  const bool in_row = horizontal != ((frame.turn & kTranspose) != 0);
  const long long chroma_position = position >> (in_row ? frame.chroma_shift_x : frame.chroma_shift_y);
  return {position * (in_row ? frame.pixel_bytes : frame.pitch),
          chroma_position * (in_row ? frame.chroma_bytes : frame.chroma_pitch)};
}

/// Ignores what a word has above its `bits`.
FOVEAL_PORTABLE int widened(int sample, int bits) { return ((sample << (16 - bits)) & 0xffff) >> (16 - kSampleBits); }

FOVEAL_PORTABLE int to_byte(int sum) {
  const int value = (sum + (1 << (kColourShift - 1))) >> kColourShift;
  return value < 0 ? 0 : (value < 255 ? value : 255);
}

struct Interleaved {
  static FOVEAL_PORTABLE Rgb at(const FittedFrame& frame, const Offsets& column, const Offsets& row) {
    const unsigned char* pixel = frame.data + column.pixel + row.pixel;
    return {pixel[frame.red], pixel[frame.green], pixel[frame.blue]};
  }
};

template <class Sample>
struct Yuv {
  static FOVEAL_PORTABLE Rgb at(const FittedFrame& frame, const Offsets& column, const Offsets& row) {
    const long long chroma = column.chroma + row.chroma;
    const int y = widened(*reinterpret_cast<const Sample*>(frame.data + column.pixel + row.pixel), frame.bits);
    const int cb = widened(*reinterpret_cast<const Sample*>(frame.cb + chroma), frame.bits) - kNeutralChroma;
    const int cr = widened(*reinterpret_cast<const Sample*>(frame.cr + chroma), frame.bits) - kNeutralChroma;
    const YuvFactors& factors = frame.factors;
    const int grey = (y - widened(frame.black, 8)) * factors.luma;
    return {to_byte(grey + cr * factors.red_cr), to_byte(grey + cb * factors.green_cb + cr * factors.green_cr),
            to_byte(grey + cb * factors.blue_cb)};
  }
};

}  // namespace foveal::portable
