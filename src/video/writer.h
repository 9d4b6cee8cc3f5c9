#pragma once

#include <filesystem>
#include <memory>

#include "base/frame.h"

namespace foveal::video {

class Encoder;

/// Whether the name ends in .mp4, .mov or .mkv, in any case.
bool can_write(const std::filesystem::path& path);

/// Writes a video file: H.264, or MPEG-4 where FFmpeg has no encoder for that. For one thread at a time.
/// The file takes its name in `finish`; until then an older one stays as it is. Failures are source errors.
class Writer {
 public:
  /// Fails at once without FFmpeg, or where the file cannot be made. `frame_rate` is a hint, and may be 0.
  Writer(const std::filesystem::path& path, double frame_rate);
  /// Finishes the file if that is still to do, and drops any error.
  ~Writer();

  /// `picture` is upright, interleaved and on the host. The first sets the video's size, and others are stretched to
  /// it. `time` is in seconds, so a video with dropped frames keeps its pace.
  void write(const FrameView& picture, double time);
  /// Takes no longer than a few frames do. Without any picture it leaves no file.
  void finish();

 private:
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace foveal::video
