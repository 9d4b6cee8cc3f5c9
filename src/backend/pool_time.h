#pragma once

#include <atomic>
#include <mutex>

#include "base/activity.h"

namespace foveal::backend {

/// One traced call's claim on the CPU time of the pool. Calls in flight together share the pool, so each takes only
/// what no other has taken yet.
class PoolTime {
 public:
  explicit PoolTime(bool finds_threads) {
    const std::lock_guard lock(shared().mutex);
    const std::chrono::nanoseconds earlier = shared().threads.lap();
    if (shared().calls++ > 0) of_other_calls_ = earlier;
    if (!finds_threads) return;
    shared().threads = ThreadGroup::named(kPoolThreadName);
    shared().threads.lap();
  }
  PoolTime(const PoolTime&) = delete;
  PoolTime& operator=(const PoolTime&) = delete;
  ~PoolTime() { --shared().calls; }

  /// What the pool did for others before this call began is nearly all for their networks, or on a GPU their uploads.
  std::chrono::nanoseconds lap(Activity activity) {
    const std::lock_guard lock(shared().mutex);
    const bool is_theirs = activity == Activity::network || activity == Activity::upload;
    return shared().threads.lap() + (is_theirs ? std::exchange(of_other_calls_, {}) : std::chrono::nanoseconds());
  }

 private:
  struct Shared {
    std::mutex mutex;
    ThreadGroup threads;
    std::atomic<int> calls = 0;
  };
  static Shared& shared() {
    static Shared& one = *new Shared;  // a process may exit during a call
    return one;
  }

  std::chrono::nanoseconds of_other_calls_{};
};

}  // namespace foveal::backend
