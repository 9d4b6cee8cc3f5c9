#pragma once

#include "backend/guarded.h"
#include "support/random.h"

namespace foveal::test {

/// A way to store YUV. Planar and semi-planar ones have 2 or 3 planes; a packed one has luma and chroma in one.
struct YuvSpec {
  int planes = 3;
  uint8_t bits = 8;
  uint8_t shift_x = 1;
  uint8_t shift_y = 1;
};

constexpr YuvSpec kI420, kNv12{2}, kP010{2, 16}, kYuyv{1, 8, 1, 0}, kI444Of10{3, 10, 0, 0}, kI410{3, 8, 2, 2};

struct FrameSpec {
  int width = 1;  ///< as stored
  int height = 1;
  PixelFormat format = PixelFormat::rgb;
  int slack = 0;  ///< samples between a row's end and the next row
  YuvSpec yuv;
  Turn turn;
};

/// Frames of random pixels, on the host for the evaluator and in a backend's memory for its call.
/// A YUV frame's matrix and range are random too.
class Frames {
 public:
  Frames(const backend::Backend& backend, Random& random, const std::vector<FrameSpec>& specs,
         Memory memory = Memory::host) {
    for (const FrameSpec& spec : specs) {
      const int sample = spec.format == PixelFormat::yuv && spec.yuv.bits > 8 ? 2 : 1;
      // Returns the plane's pitch. The last row has no slack, as in a crop at a picture's corner. Nor is a crop
      // aligned.
      std::vector<std::pair<const uint8_t*, const uint8_t*>> planes;
      const auto add_plane = [&](int64_t samples, int64_t rows) {
        const int64_t bytes = ((samples + spec.slack) * rows - spec.slack) * sample;
        const Tensor& pixels = pixels_.emplace_back(random.integers(DType::u8, {bytes}, 0, 255));
        const Guarded& copy = copies_.emplace_back(
            Guarded::holding(backend, {pixels.data(), pixels.byte_size()}, memory, spec.slack % 4 * sample));
        planes.emplace_back(reinterpret_cast<const uint8_t*>(pixels.data()), reinterpret_cast<uint8_t*>(copy.data()));
        return (samples + spec.slack) * sample;
      };

      FrameView view{.width = spec.width, .height = spec.height, .format = spec.format, .turn = spec.turn};
      if (spec.turn.transpose) std::swap(view.width, view.height);
      if (spec.format == PixelFormat::yuv) {
        lay_out_yuv(spec, sample, add_plane, view);
        view.yuv.matrix = static_cast<ColourMatrix>(random.integer(0, 2));
        view.yuv.range = static_cast<ColourRange>(random.integer(0, 1));
      } else {
        view.pitch = add_plane(int64_t{spec.width} * bytes_per_pixel(spec.format), spec.height);
      }
      for (const bool placed : {false, true}) {
        const auto plane = [&](size_t i) { return placed ? planes[i].second : planes[i].first; };
        view.data = plane(0);
        if (spec.format == PixelFormat::yuv) {
          view.yuv.cb = spec.yuv.planes == 1 ? plane(0) + sample : plane(1);
          view.yuv.cr = spec.yuv.planes == 3 ? plane(2) : view.yuv.cb + view.yuv.chroma_step / 2;
        }
        view.memory = placed ? memory : Memory::host;
        (placed ? placed_ : on_host_).push_back(view);
      }
    }
  }

  std::span<const FrameView> on_host() const { return on_host_; }
  std::span<const FrameView> placed() const { return placed_; }

 private:
  template <class AddPlane>
  static void lay_out_yuv(const FrameSpec& spec, int sample, const AddPlane& add_plane, FrameView& view) {
    const YuvSpec& yuv = spec.yuv;
    const int64_t columns = ceil_div(spec.width, 1 << yuv.shift_x);
    const int64_t rows = ceil_div(spec.height, 1 << yuv.shift_y);
    view.yuv = {.luma_step = static_cast<uint8_t>(yuv.planes == 1 ? 2 * sample : sample),
                .chroma_step = static_cast<uint8_t>(sample << (3 - yuv.planes)),
                .chroma_shift_x = yuv.shift_x,
                .chroma_shift_y = yuv.shift_y,
                .bits = yuv.bits};
    view.pitch = view.yuv.chroma_pitch = add_plane(yuv.planes == 1 ? 4 * columns : spec.width, spec.height);
    for (int i = 1; i < yuv.planes; ++i)
      view.yuv.chroma_pitch = add_plane(yuv.planes == 2 ? 2 * columns : columns, rows);
  }

  std::vector<Tensor> pixels_;
  std::vector<Guarded> copies_;
  std::vector<FrameView> on_host_;
  std::vector<FrameView> placed_;
};

}  // namespace foveal::test
