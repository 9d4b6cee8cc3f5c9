#include "video/ffmpeg/picture.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "video/module.h"

namespace foveal::video::ffmpeg {
namespace {

/// It takes (x, y) to (m[0] x + m[3] y, m[1] x + m[4] y). The nearest quarter turn is used.
using DisplayMatrix = std::array<int32_t, 9>;

Turn turn_of(const uint8_t* display_matrix) {
  DisplayMatrix m{};
  std::memcpy(m.data(), display_matrix, sizeof(m));
  if (std::abs(int64_t{m[1]}) > std::abs(int64_t{m[0]})) return {true, m[3] < 0, m[1] < 0};
  return {false, m[0] < 0, m[4] < 0};
}

Turn turn_of(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* sides = stream.codecpar->coded_side_data;
  const int count = stream.codecpar->nb_coded_side_data;
#else
  const AVPacketSideData* sides = stream.side_data;
  const int count = stream.nb_side_data;
#endif
  for (int i = 0; i < count; ++i) {
    if (sides[i].type == AV_PKT_DATA_DISPLAYMATRIX && static_cast<size_t>(sides[i].size) >= sizeof(DisplayMatrix)) {
      return turn_of(sides[i].data);
    }
  }
  return {};
}

/// Untagged video is BT.601 at any size, as it is to FFmpeg and OpenCV, whose pixels models are trained on.
ColourMatrix matrix_of(const AVFrame& frame) {
  if (frame.colorspace == AVCOL_SPC_BT709 || frame.colorspace == AVCOL_SPC_SMPTE240M) return ColourMatrix::bt709;
  const bool is_2020 = frame.colorspace == AVCOL_SPC_BT2020_NCL || frame.colorspace == AVCOL_SPC_BT2020_CL;
  return is_2020 ? ColourMatrix::bt2020 : ColourMatrix::bt601;
}

std::optional<PixelFormat> interleaved(AVPixelFormat format) {
  switch (format) {
    case AV_PIX_FMT_RGB24: return PixelFormat::rgb;
    case AV_PIX_FMT_BGR24: return PixelFormat::bgr;
    case AV_PIX_FMT_RGBA:
    case AV_PIX_FMT_RGB0: return PixelFormat::rgba;
    case AV_PIX_FMT_BGRA:
    case AV_PIX_FMT_BGR0: return PixelFormat::bgra;
    case AV_PIX_FMT_GRAY8: return PixelFormat::grey;
    default: return std::nullopt;
  }
}

bool fits_yuv_layout(const AVPixFmtDescriptor& format) {
  const std::string_view name = format.name;
  if ((format.flags & ~uint64_t{AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_ALPHA}) != 0) return false;
  if (format.nb_components < 3 || name.starts_with("xyz") || name == "uyyvyy411") return false;
  return std::all_of(format.comp, format.comp + 3, [](const AVComponentDescriptor& sample) {
    if (sample.depth <= 8) return sample.depth == 8 && sample.shift == 0;
    return sample.offset % 2 == 0 && (sample.shift == 0 ? sample.depth <= 16 : sample.depth + sample.shift == 16);
  });
}

}  // namespace

Pictures::Pictures(const AVStream& stream, const ReaderOptions& options)
    : matrix_(options.matrix), range_(options.range), turn_(turn_of(stream)) {}

std::optional<FrameView> Pictures::view_of(const AVFrame& frame, AVPixelFormat format) {
  // A matrix in the bitstream comes with one frame and holds for those that follow.
  const AVFrameSideData* matrix = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (matrix != nullptr && static_cast<size_t>(matrix->size) >= sizeof(DisplayMatrix)) turn_ = turn_of(matrix->data);

  const AVPixFmtDescriptor* layout = av_pix_fmt_desc_get(format);
  const bool is_bottom_up = std::min({frame.linesize[0], frame.linesize[1], frame.linesize[2]}) < 0;
  if (layout == nullptr || is_bottom_up) return std::nullopt;
  // FFmpeg has done the cropping, except at the left and top of a frame on the GPU.
  const auto left = static_cast<int64_t>(frame.crop_left);
  const auto top = static_cast<int64_t>(frame.crop_top);
  FrameView view{frame.data[0], static_cast<int>(frame.width - left), static_cast<int>(frame.height - top),
                 frame.linesize[0]};
  view.turn = turn_;
  if (turn_.transpose) std::swap(view.width, view.height);
  if (const auto pixels = interleaved(format)) {
    view.format = *pixels;
    return view;
  }

  const AVComponentDescriptor* samples = layout->comp;
  if (!fits_yuv_layout(*layout) || frame.linesize[samples[1].plane] != frame.linesize[samples[2].plane])
    return std::nullopt;
  const auto first = [&](const AVComponentDescriptor& sample, int shift_x, int shift_y) {
    return frame.data[sample.plane] + sample.offset + (top >> shift_y) * frame.linesize[sample.plane] +
           (left >> shift_x) * sample.step;
  };
  const bool is_full = frame.color_range == AVCOL_RANGE_JPEG || std::string_view(layout->name).starts_with("yuvj");
  view.format = PixelFormat::yuv;
  view.data = first(samples[0], 0, 0);
  view.yuv = {.cb = first(samples[1], layout->log2_chroma_w, layout->log2_chroma_h),
              .cr = first(samples[2], layout->log2_chroma_w, layout->log2_chroma_h),
              .chroma_pitch = frame.linesize[samples[1].plane],
              .luma_step = static_cast<uint8_t>(samples[0].step),
              .chroma_step = static_cast<uint8_t>(samples[1].step),
              .chroma_shift_x = layout->log2_chroma_w,
              .chroma_shift_y = layout->log2_chroma_h,
              .bits = static_cast<uint8_t>(samples[0].depth + samples[0].shift),
              .matrix = matrix_.value_or(matrix_of(frame)),
              .range = range_.value_or(is_full ? ColourRange::full : ColourRange::limited)};
  return view;
}

Frame Pictures::from_host(Owned<AVFrame> frame) {
  auto view = view_of(*frame, static_cast<AVPixelFormat>(frame->format));
  if (!view) {
    frame = to_rgb(*frame);
    view = view_of(*frame, AV_PIX_FMT_RGB24);
  }
  return {*view, std::shared_ptr<AVFrame>(std::move(frame))};
}

Owned<AVFrame> Pictures::to_rgb(const AVFrame& frame) {
  const auto format = static_cast<AVPixelFormat>(frame.format);
  scaler_.reset(sws_getCachedContext(scaler_.release(), frame.width, frame.height, format, frame.width, frame.height,
                                     AV_PIX_FMT_RGB24, SWS_POINT | SWS_ACCURATE_RND, nullptr, nullptr, nullptr));
  if (!scaler_) throw Refusal("FFmpeg cannot convert its pixels to RGB");
  constexpr std::array kMatrices = {SWS_CS_ITU601, SWS_CS_ITU709, SWS_CS_BT2020};
  const int* factors = sws_getCoefficients(kMatrices[static_cast<size_t>(matrix_.value_or(matrix_of(frame)))]);
  const bool is_full = range_ ? *range_ == ColourRange::full : frame.color_range == AVCOL_RANGE_JPEG;
  sws_setColorspaceDetails(scaler_.get(), factors, is_full ? 1 : 0, factors, 1, 0, 1 << 16, 1 << 16);

  Owned<AVFrame> rgb = own(av_frame_alloc());
  rgb->format = AV_PIX_FMT_RGB24;
  rgb->width = frame.width;
  rgb->height = frame.height;
  if (av_frame_get_buffer(rgb.get(), 0) < 0) throw std::bad_alloc();
  sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, rgb->data, rgb->linesize);
  return rgb;
}

}  // namespace foveal::video::ffmpeg
