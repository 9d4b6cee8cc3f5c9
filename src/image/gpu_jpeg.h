#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/frame.h"

namespace foveal::image {

/// What a JPEG's markers say about it.
struct JpegSurvey {
  int width = 0;  ///< of the upright picture; 0 with an obstacle
  int height = 0;
  Turn turn;                         ///< its EXIF orientation
  std::span<const std::byte> bytes;  ///< the part of the file that holds the picture
  std::string_view obstacle;         ///< why it is not for a hardware decoder, such as "progressive"; empty if it is
};

/// Looks at any file, on any thread, without decoding it. A file with an obstacle belongs to `decode`, which gives its
/// pixels or says what is wrong with it.
JpegSurvey survey_jpeg(std::span<const std::byte> file);

/// RGB pixels on a GPU. Keep `owner` until the GPU has read them: the last copy to go frees them for reuse.
/// It may go on any thread, and may outlive the decoder.
struct GpuImage {
  FrameView view;
  std::shared_ptr<const void> owner;
};

/// The JPEG engines of a GPU, through nvJPEG. One thread at a time may use it, and one thread keeps them busy.
class GpuJpegDecoder {
 public:
  static constexpr size_t kDefaultPoolBytes = size_t{3} << 29;

  /// Null, with the reason in `why`, where nvJPEG is not installed or the GPU has no JPEG engine. Neither is an error.
  /// Pictures that are out at one time take at most `pool_bytes`, which are allocated as they are needed.
  static std::unique_ptr<GpuJpegDecoder> open(int gpu_ordinal, std::string& why, size_t pool_bytes = kDefaultPoolBytes);

  GpuJpegDecoder(const GpuJpegDecoder&) = delete;
  GpuJpegDecoder& operator=(const GpuJpegDecoder&) = delete;
  ~GpuJpegDecoder();

  /// How many files a call should have to fill the engines. One at a time is several times slower.
  int batch() const;

  /// Decodes the first of `files`, as many as `batch()` and the pool allow, and returns an entry for each of those:
  /// pass the pictures on, and call again with the rest. An empty entry is a file for `decode`: it has an obstacle, or
  /// the hardware refused it. The files' bytes are not needed after the call.
  ///
  /// While the pool is full it sleeps until pictures come back; if none does for a second, entries are empty until one
  /// does. It returns no entry only if `files` is empty or `stop` is requested. It throws only when the GPU has failed.
  std::vector<std::optional<GpuImage>> decode(std::span<const JpegSurvey> files, const std::stop_token& stop = {});

 private:
  struct State;
  explicit GpuJpegDecoder(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace foveal::image
