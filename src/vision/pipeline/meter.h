#pragma once

#include <array>
#include <chrono>

#include "vision/pipeline.h"

namespace foveal::vision::pipeline {

using Clock = std::chrono::steady_clock;

/// The rate and latency of a source's results, in constant memory.
class Meter {
 public:
  void record(Clock::time_point now, double latency_ms);
  void describe(Clock::time_point now, SourceStatus& status) const;

 private:
  struct Mark {
    Clock::time_point time;
    int64_t count = 0;
  };
  /// Bins are 4% wide, and reach from 10 microseconds to over two minutes.
  static constexpr double kShortestMs = 0.01;
  static constexpr int kBinsPerOctave = 16;
  static constexpr int kBins = 24 * kBinsPerOctave;

  double percentile(int percent) const;

  std::array<int64_t, kBins> histogram_ = {};
  double recent_ms_ = 0;
  Clock::time_point first_;
  Mark latest_;
  Mark newer_;  ///< a second or more after `older_`, where the rate is counted from
  Mark older_;
};

}  // namespace foveal::vision::pipeline
