#include "video/timeline.h"

namespace foveal::video {
namespace {

constexpr double kUsualFrameRate = 25;
/// How many seconds a live source's clock may gain in one frame. HLS delivers several seconds at once, but evenly
/// stamped.
constexpr double kLongestLeap = 10;

}  // namespace

double Timeline::time_of(std::optional<double> stamp, Clock::time_point arrived, bool live, double frame_rate) {
  const double waited = std::chrono::duration<double>(arrived - last_arrival_).count();
  double time = 0;
  if (last_time_) time = *last_time_ + (live ? waited : 1 / (frame_rate > 0 ? frame_rate : kUsualFrameRate));

  if (stamp && offset_ && *stamp + *offset_ > *last_time_ && !(live && *stamp + *offset_ > time + kLongestLeap)) {
    time = *stamp + *offset_;
  } else if (stamp) {
    offset_ = time - *stamp;
  }
  last_time_ = time;
  last_arrival_ = arrived;
  return time;
}

}  // namespace foveal::video
