#include "vision/pipeline/meter.h"

#include <algorithm>
#include <cmath>

namespace foveal::vision::pipeline {
namespace {

double seconds_in(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

void Meter::record(Clock::time_point now, double latency_ms) {
  latest_ = {now, latest_.count + 1};
  if (latest_.count == 1) {
    first_ = now;
    older_ = newer_ = latest_;
    recent_ms_ = latency_ms;
  }
  if (seconds_in(now - newer_.time) >= 1) older_ = std::exchange(newer_, latest_);
  recent_ms_ += (latency_ms - recent_ms_) / 8;
  const double octaves = std::log2(std::max(latency_ms / kShortestMs, 1.0));
  ++histogram_[static_cast<size_t>(std::min(static_cast<int>(octaves * kBinsPerOctave), kBins - 1))];
}

/// The upper edge of its bin, so that it is never flattering.
double Meter::percentile(int percent) const {
  int64_t left = ceil_div(latest_.count * percent, 100);
  size_t bins = 0;
  while (left > 0) left -= histogram_[bins++];
  return kShortestMs * std::exp2(static_cast<double>(bins) / kBinsPerOctave);
}

void Meter::describe(Clock::time_point now, SourceStatus& status) const {
  status.results = latest_.count;
  if (latest_.count == 0) return;
  status.seconds = seconds_in(latest_.time - first_);
  status.latency_ms = recent_ms_;
  status.latency_p50_ms = percentile(50);
  status.latency_p99_ms = percentile(99);

  const double window = seconds_in(latest_.time - older_.time);
  const double rate = window > 0 ? static_cast<double>(latest_.count - older_.count) / window : 0;
  const double silence = seconds_in(now - latest_.time);
  status.fps = silence > 1 && silence * rate > 3 ? 0 : rate;
}

}  // namespace foveal::vision::pipeline
