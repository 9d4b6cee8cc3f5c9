#pragma once

#include "video/ffmpeg/av.h"
#include "video/reader.h"

namespace foveal::video::ffmpeg {

/// Describes a stream's decoded frames as kernels read them: cropped, upright, and with their colours' meaning.
class Pictures {
 public:
  Pictures(const AVStream& stream, const ReaderOptions& options);

  /// For a frame on the host. One in a rare format is converted to RGB first.
  Frame from_host(Owned<AVFrame> frame);
  /// A frame's planes, wherever they are, taken as `format`. Nothing where kernels cannot read that.
  std::optional<FrameView> view_of(const AVFrame& frame, AVPixelFormat format);

 private:
  Owned<AVFrame> to_rgb(const AVFrame& frame);

  std::optional<ColourMatrix> matrix_;
  std::optional<ColourRange> range_;
  Turn turn_;
  Owned<SwsContext> scaler_;
};

}  // namespace foveal::video::ffmpeg
