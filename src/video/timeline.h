#pragma once

#include <optional>

#include "video/frame.h"

namespace foveal::video {

/// Makes one clock that starts at 0 and never goes back from timestamps that may be missing, jump or start again.
class Timeline {
 public:
  /// Where a file's stamps are of no use, its `frame_rate` is. For a live source, the time of arrival is.
  double time_of(std::optional<double> stamp, Clock::time_point arrived, bool live, double frame_rate);
  /// The next stamp has another origin.
  void restart() { offset_.reset(); }

 private:
  std::optional<double> offset_;  ///< from stamps to times
  std::optional<double> last_time_;
  Clock::time_point last_arrival_;
};

}  // namespace foveal::video
