#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "base/frame.h"

namespace foveal::video {

/// Host memory for an upright picture.
struct PixelBuffer {
  uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int64_t pitch = 0;
  PixelFormat format = PixelFormat::bgr;  ///< rgb, bgr, rgba or bgra; alpha is set to 255
};

/// Takes the pixels out of any frame, a photo's too: it needs no FFmpeg. Threads may share one.
class PixelCopier {
 public:
  /// `gpu` is the ordinal of the GPU that device frames are on. It costs nothing until the first of those comes, which
  /// compiles one kernel or finds it in `cache_folder` (empty: the user's own).
  explicit PixelCopier(std::optional<int> gpu = std::nullopt, std::filesystem::path cache_folder = {});
  ~PixelCopier();

  /// Stretches `frame` over `to` with the arithmetic that feeds the network, and returns when the pixels are there.
  /// A device frame is converted and scaled on the GPU, and comes down once, while this thread sleeps.
  void copy(const FrameView& frame, const PixelBuffer& to) const;

 private:
  struct Devices;
  std::unique_ptr<Devices> devices_;
};

}  // namespace foveal::video
