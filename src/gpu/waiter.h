#pragma once

#include <chrono>

#include "gpu/driver.h"

namespace foveal::gpu {

/// Waits for recurring work almost as promptly as spinning does, at a fraction of the CPU time: it sleeps until just
/// before the work is expected to end, and polls from there. A blocking event would wake over 100 us late.
class Waiter {
 public:
  using Clock = std::chrono::steady_clock;

  /// `started` is when the work was queued. Both throw the device's error, if it has one.
  void sleep_until(CUevent done, Clock::time_point started);
  static void spin_until(CUevent done);

 private:
  Clock::duration wake_after_{};  ///< from the start of the work, learnt from the calls before
  int calls_ = 0;
  int early_wakes_ = 0;  ///< by far, in a row
  int late_wakes_ = 0;   ///< in a row
};

}  // namespace foveal::gpu
