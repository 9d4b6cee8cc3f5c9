#include "gpu/waiter.h"

#include <algorithm>

#include "base/system.h"

namespace foveal::gpu {
namespace {

using namespace std::chrono_literals;

/// A shorter sleep costs as much CPU as it saves.
constexpr auto kShortestSleep = 10us;
/// The polling to aim for: enough to absorb the timer's jitter.
constexpr auto kIdealPolling = 15us;
/// Work that is later than this is slower than usual, and is awaited in naps.
constexpr auto kLongestPolling = 100us;
constexpr int kSlowCallsInARow = 4;
/// Until the first calls have taught the time, they poll for longer: a nap would make them the slow ones.
constexpr auto kLongestFirstPolling = 1000us;

bool has_ended(CUevent done) {
  const CUresult result = driver().cuEventQuery(done);
  if (result != CUDA_ERROR_NOT_READY) check(result, "running the model");
  return result == CUDA_SUCCESS;
}

}  // namespace

void Waiter::spin_until(CUevent done) {
  while (!has_ended(done)) {
  }
}

void Waiter::sleep_until(CUevent done, Clock::time_point started) {
  const auto sleep = started + wake_after_ - Clock::now();
  if (sleep >= kShortestSleep) {
    if (!has_ended(done)) precise_sleep(sleep);
  }
  if (has_ended(done)) {
    early_wakes_ = 0;
    // How late this was is unknown, so the steps grow until a wake is early again.
    if (sleep >= kShortestSleep) wake_after_ -= wake_after_ / std::max(64 >> std::min(late_wakes_++, 6), 2);
    return;
  }
  late_wakes_ = 0;

  const auto woke = Clock::now();
  const auto longest_polling = calls_ < kSlowCallsInARow ? kLongestFirstPolling : kLongestPolling;
  calls_ = std::min(calls_ + 1, kSlowCallsInARow);
  auto last_busy = woke;
  while (!has_ended(done)) {
    last_busy = Clock::now();
    if (last_busy - woke > longest_polling) {
      precise_sleep(std::clamp<Clock::duration>((last_busy - started) / 16, kShortestSleep, 2ms));
    }
  }
  // Where fast and slow calls mix, the fast ones set the time: only several slow ones in a row move it.
  const auto slack = last_busy - woke - kIdealPolling;
  early_wakes_ = slack > 2 * kIdealPolling ? early_wakes_ + 1 : 0;
  if (early_wakes_ == 0) {
    wake_after_ += slack / 4;
  } else if (early_wakes_ >= kSlowCallsInARow) {
    wake_after_ += slack / 2;
  }
}

}  // namespace foveal::gpu
