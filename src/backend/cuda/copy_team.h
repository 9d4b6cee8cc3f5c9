#pragma once

#include <algorithm>

#include "base/system.h"
#include "base/thread_pool.h"

namespace foveal::backend::cuda {

/// Shares out large copies between pageable and pinned memory. One core waits for memory most of the time, so a few
/// end much sooner for a little more CPU time.
class CopyTeam {
 public:
  /// `threads` as in the settings.
  explicit CopyTeam(int threads) : team_(std::min(threads > 0 ? threads : usable_cores(), kMostThreads)) {}

  /// Calls `copy(offset, bytes)` for parts of `bytes`, cut at multiples of `unit`. They belong to a copy of `whole`.
  template <class Copy>
  void share(size_t bytes, size_t unit, size_t whole, const Copy& copy) {
    if (whole < kLeastSharedBytes || team_.size() == 1) return copy(0, bytes);
    has_shared_ = true;
    const size_t part = kPartBytes / unit * unit;
    team_.run(static_cast<int64_t>((bytes + part - 1) / part), [&](int64_t number, int /*seat*/) {
      const size_t offset = static_cast<size_t>(number) * part;
      copy(offset, std::min(part, bytes - offset));
    });
  }

  /// Sends the helpers to sleep.
  void rest() { team_.rest(); }
  bool has_shared() const { return has_shared_; }

 private:
  static constexpr int kMostThreads = 4;
  /// Waking the helpers for 5 MB doubles a call's CPU time. A 1080p frame stays below this.
  static constexpr size_t kLeastSharedBytes = size_t{8} << 20;
  static constexpr size_t kPartBytes = size_t{64} << 10;

  Team team_;
  bool has_shared_ = false;
};

}  // namespace foveal::backend::cuda
