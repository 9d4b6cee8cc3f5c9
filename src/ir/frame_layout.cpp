#include "ir/frame_layout.h"

#include <cmath>

#include "base/error.h"

namespace foveal::ir {
namespace {

constexpr int kMostChromaShift = 2;

int sample_bytes(const YuvLayout& yuv) { return yuv.bits > 8 ? 2 : 1; }

int64_t chroma_row_bytes(const FrameView& frame) {
  return int64_t{(frame.stored_width() - 1) >> frame.yuv.chroma_shift_x} * frame.yuv.chroma_step +
         sample_bytes(frame.yuv);
}

void check_yuv(const FrameView& frame) {
  const YuvLayout& yuv = frame.yuv;
  if (yuv.cb == nullptr || yuv.cr == nullptr) fail(ErrorKind::usage, "a YUV frame needs both of its chroma planes");
  if (yuv.bits < 8 || yuv.bits > 16) fail(ErrorKind::usage, "a YUV frame has 8 to 16 bits, not {}", yuv.bits);
  if (yuv.chroma_shift_x > kMostChromaShift || yuv.chroma_shift_y > kMostChromaShift) {
    fail(ErrorKind::usage, "a chroma sample covers at most 4x4 pixels");
  }
  if (yuv.luma_step < sample_bytes(yuv) || yuv.chroma_step < sample_bytes(yuv)) {
    fail(ErrorKind::usage, "a YUV frame's steps are shorter than its samples");
  }
  if (yuv.chroma_pitch < chroma_row_bytes(frame) || yuv.chroma_pitch > INT32_MAX) {
    fail(ErrorKind::usage, "a frame's chroma pitch is {} bytes, but its rows have {}", yuv.chroma_pitch,
         chroma_row_bytes(frame));
  }
  const auto address = [](const uint8_t* plane) { return reinterpret_cast<intptr_t>(plane); };
  const int64_t places = address(frame.data) | address(yuv.cb) | address(yuv.cr) | frame.pitch | yuv.chroma_pitch |
                         yuv.luma_step | yuv.chroma_step;
  if (places % sample_bytes(yuv) != 0) fail(ErrorKind::usage, "a frame's 16-bit samples must be at even addresses");
}

portable::YuvFactors factors_of(const YuvLayout& yuv) {
  struct Weights {
    double red, blue;  ///< in luma
  };
  Weights weights = {0.299, 0.114};
  if (yuv.matrix == ColourMatrix::bt709) weights = {0.2126, 0.0722};
  if (yuv.matrix == ColourMatrix::bt2020) weights = {0.2627, 0.0593};
  const double green = 1 - weights.red - weights.blue;

  // In 8-bit levels. A limited range grows with the depth by shifting, and a full one ends at the largest sample.
  const double full_span = std::ldexp((1 << yuv.bits) - 1, 8 - yuv.bits);
  const bool full = yuv.range == ColourRange::full;
  const double luma = 255 / (full ? full_span : 219);
  const double chroma = 255 / (full ? full_span : 224);
  const double red_cr = 2 * (1 - weights.red) * chroma;
  const double blue_cb = 2 * (1 - weights.blue) * chroma;
  const auto fixed = [](double factor) {
    return static_cast<short>(std::lround(std::ldexp(factor, portable::kFactorBits)));
  };
  return {fixed(luma), fixed(red_cr), fixed(-blue_cb * weights.blue / green), fixed(-red_cr * weights.red / green),
          fixed(blue_cb)};
}

void describe_yuv(const FrameView& frame, portable::FittedFrame& to) {
  check_yuv(frame);
  const YuvLayout& yuv = frame.yuv;
  to.cb = yuv.cb;
  to.cr = yuv.cr;
  to.chroma_pitch = static_cast<int>(yuv.chroma_pitch);
  to.pixel_bytes = yuv.luma_step;
  to.chroma_bytes = yuv.chroma_step;
  to.chroma_shift_x = yuv.chroma_shift_x;
  to.chroma_shift_y = yuv.chroma_shift_y;
  to.bits = yuv.bits;
  to.black = yuv.range == ColourRange::full ? 0 : 16;
  to.factors = factors_of(yuv);
}

}  // namespace

int64_t row_bytes(const FrameView& frame) {
  const int64_t width = frame.stored_width();
  if (frame.format != PixelFormat::yuv) return width * bytes_per_pixel(frame.format);
  return (width - 1) * frame.yuv.luma_step + sample_bytes(frame.yuv);
}

int64_t plane_bytes(const FrameView& frame) { return (frame.stored_height() - 1) * frame.pitch + row_bytes(frame); }

int64_t chroma_plane_bytes(const FrameView& frame) {
  return ((frame.stored_height() - 1) >> frame.yuv.chroma_shift_y) * frame.yuv.chroma_pitch + chroma_row_bytes(frame);
}

portable::FittedFrame describe_frame(const FrameView& frame) {
  if (frame.data == nullptr || frame.width <= 0 || frame.height <= 0) {
    fail(ErrorKind::usage, "a frame needs pixels and a size, but this one is {}x{}{}", frame.width, frame.height,
         frame.data == nullptr ? " with a null pointer" : "");
  }
  if (frame.pitch < row_bytes(frame) || row_bytes(frame) > INT32_MAX) {
    fail(ErrorKind::usage, "a frame's pitch is {} bytes, but its rows have {}", frame.pitch, row_bytes(frame));
  }

  portable::FittedFrame described{
      .data = frame.data, .pitch = frame.pitch, .width = frame.width, .height = frame.height};
  described.turn = static_cast<unsigned char>((frame.turn.transpose ? portable::kTranspose : 0) |
                                              (frame.turn.mirror_x ? portable::kMirrorX : 0) |
                                              (frame.turn.mirror_y ? portable::kMirrorY : 0));
  if (frame.format == PixelFormat::yuv) {
    describe_yuv(frame, described);
  } else {
    described.pixel_bytes = static_cast<unsigned char>(bytes_per_pixel(frame.format));
  }
  if (frame.format != PixelFormat::grey) {
    const bool blue_first = frame.format == PixelFormat::bgr || frame.format == PixelFormat::bgra;
    described.red = blue_first ? 2 : 0;
    described.green = 1;
    described.blue = blue_first ? 0 : 2;
  }
  return described;
}

}  // namespace foveal::ir
