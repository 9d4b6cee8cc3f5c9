#pragma once

#include "backend/call_trace.h"
#include "backend/cuda/program.h"
#include "backend/pool_time.h"

namespace foveal::backend::cuda {

/// Follows an executor's calls. Events on the stream time the copies, and the kernels note the GPU's clock themselves,
/// in a twin of the executor's graph. The device's context must be current.
class CallTracer {
 public:
  CallTracer(const CudaProgram& program, const Addresses& addresses);

  LaunchGraph& graph() { return graph_; }

  // Each call goes through these in turn. `total` is the executor's count by then.
  void begin(const Call& call, CUstream stream, const Transfers& total, bool has_helpers);
  void uploaded(const Transfers& total, bool from_pageable);
  void launch();
  void downloaded(const Transfers& total);
  void waited() { trace_->lap(Activity::wait); }
  void delivered();

 private:
  using Clock = ActivitySpan::Clock;
  enum Mark : size_t { kBegun, kUploaded, kComputed, kDownloaded, kMarks };

  void mark(Mark which);
  void lap_copy(Activity activity);
  void set_origin();
  Clock::time_point time_of(Mark which) const;
  void add_copy(Activity activity, Mark from, Mark to, int64_t bytes);
  void add_steps();

  const CudaProgram& program_;
  const size_t steps_;
  const size_t stamp_bytes_;
  gpu::Allocation stamps_;  ///< each step's ends, then each step's start
  gpu::Allocation stamps_on_host_;
  LaunchGraph graph_;
  std::array<gpu::Event, kMarks> marks_;
  gpu::Stream idle_stream_;
  gpu::Event origin_;  ///< one moment on both clocks
  Clock::time_point origin_on_host_;

  CallTrace* trace_ = nullptr;
  CUstream stream_ = nullptr;
  std::optional<PoolTime> helpers_;  ///< during a call whose copies they may share
  bool knows_helpers_ = false;
  Transfers before_;
  int64_t uploaded_bytes_ = 0;
  int64_t downloaded_bytes_ = 0;
  bool from_pageable_ = false;
};

}  // namespace foveal::backend::cuda
