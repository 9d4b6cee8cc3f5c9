#pragma once

#include <algorithm>
#include <optional>

#include "video/frame.h"

namespace foveal::video {

/// Notices when a live source is read more slowly than it sends. The backlog would sit in the network's buffers, where
/// nothing can drop it, so packets are skipped until a keyframe that is fresh.
class Backlog {
 public:
  struct Packet {
    double stamp = 0;  ///< seconds
    Clock::time_point asked;
    Clock::time_point arrived;
    bool is_key = false;
  };

  bool should_skip(const Packet& packet) {
    using Seconds = std::chrono::duration<double>;
    if (last_) {
      // Only the reader's own work puts it behind, so a camera whose clock is wrong loses nothing.
      const double worked = Seconds(packet.asked - last_->arrived).count();
      const double waited = Seconds(packet.arrived - packet.asked).count();
      behind_ = std::max(0.0, behind_ + worked - std::max(packet.stamp - newest_stamp_, waited));
    }
    // B-frames step back a little, and a clock that starts again by more.
    const bool starts = !last_ || packet.stamp < newest_stamp_ - 1;
    newest_stamp_ = starts ? packet.stamp : std::max(newest_stamp_, packet.stamp);
    last_ = packet;

    if (skipped_ == kMostSkipped) behind_ = 0;
    const bool resumes = (packet.is_key && behind_ < kFresh) || skipped_ == kMostSkipped;
    const bool skip = skipped_ == 0 ? behind_ > kTooFarBehind : !resumes;
    skipped_ = skip ? skipped_ + 1 : 0;
    return skip;
  }

 private:
  static constexpr double kTooFarBehind = 1;  ///< seconds
  static constexpr double kFresh = 0.25;
  static constexpr int kMostSkipped = 300;  ///< some cameras never send a keyframe

  std::optional<Packet> last_;
  double newest_stamp_ = 0;
  double behind_ = 0;
  int skipped_ = 0;
};

}  // namespace foveal::video
