#pragma once

#include <chrono>
#include <memory>

#include "base/frame.h"

namespace foveal::video {

using Clock = std::chrono::steady_clock;

enum class Decoder : uint8_t { software, nvdec };

/// A decoded picture. Copies share the pixels, which may outlive the reader and be released on any thread.
/// Their memory is reused as soon as the last copy goes, so keep one until every call that reads `view` has ended.
/// Holding frames never stalls the decoder, but each costs its memory: 3 MB at 1080p.
struct Frame {
  FrameView view;  ///< from NVDEC: device memory, with a ready event
  std::shared_ptr<const void> owner;
  int64_t number = 0;         ///< from 0, and on across reconnections
  double time = 0;            ///< seconds since the first frame, by the stream's clock; it never goes back
  Clock::time_point arrived;  ///< when the packet that let the decoder finish this frame was read
  Decoder decoder = Decoder::software;
  bool damaged = false;  ///< data was lost since the last keyframe, so parts of the picture may be wrong
};

}  // namespace foveal::video
