#include "backend/cuda/call_tracer.h"

#include <map>

#include "gpu/waiter.h"

namespace foveal::backend::cuda {
namespace {

using gpu::check;
using gpu::driver;

/// The two clocks drift apart, and the time between events is only a float.
constexpr std::chrono::milliseconds kOriginLifetime{250};

uint64_t* words_of(const gpu::Allocation& memory) { return reinterpret_cast<uint64_t*>(memory.get()); }

}  // namespace

CallTracer::CallTracer(const CudaProgram& program, const Addresses& addresses)
    : program_(program),
      steps_(program.stages().size()),
      stamp_bytes_(std::max<size_t>(steps_, 1) * (kernels::kTraceWords + 1) * sizeof(uint64_t)),
      stamps_(program.gpu().device.allocate(stamp_bytes_)),
      stamps_on_host_(program.gpu().device.allocate_pinned(stamp_bytes_)),
      graph_(program.gpu().device, program.plan(), program.stages(), program.schedule(), addresses,
             {words_of(stamps_), words_of(stamps_) + steps_ * kernels::kTraceWords}),
      idle_stream_(program.gpu().device.make_stream()),
      origin_(program.gpu().device.make_event(CU_EVENT_DEFAULT)) {
  for (gpu::Event& event : marks_) event = program.gpu().device.make_event(CU_EVENT_DEFAULT);
  check(driver().cuMemsetD32Async(gpu::address_of(stamps_.get()), 0, stamp_bytes_ / 4, idle_stream_.get()), "tracing");
  set_origin();
}

void CallTracer::set_origin() {
  // The host sees the event at most this late, unless it lost its core meanwhile or the GPU was another's.
  constexpr std::chrono::microseconds kLongestTrip{50};
  for (int attempts = 4; attempts > 0; --attempts) {
    const Clock::time_point asked = Clock::now();
    check(driver().cuEventRecord(origin_.get(), idle_stream_.get()), "tracing");
    gpu::Waiter::spin_until(origin_.get());
    origin_on_host_ = Clock::now();
    if (origin_on_host_ - asked < kLongestTrip) return;
  }
}

void CallTracer::mark(Mark which) { check(driver().cuEventRecord(marks_[which].get(), stream_), "tracing"); }

CallTracer::Clock::time_point CallTracer::time_of(Mark which) const {
  float milliseconds = 0;
  check(driver().elapsed_time(&milliseconds, origin_.get(), marks_[which].get()), "tracing");
  return origin_on_host_ + std::chrono::round<Clock::duration>(std::chrono::duration<double, std::milli>(milliseconds));
}

void CallTracer::lap_copy(Activity activity) {
  ActivitySpan& span = trace_->lap(activity, Doer::cpu_for_gpu);
  if (helpers_) span.cpu += helpers_->lap(activity);
}

void CallTracer::begin(const Call& call, CUstream stream, const Transfers& total, bool has_helpers) {
  if (Clock::now() - origin_on_host_ > kOriginLifetime) set_origin();
  trace_ = call.trace;
  stream_ = stream;
  before_ = total;
  if (has_helpers) helpers_.emplace(!std::exchange(knows_helpers_, true));
  mark(kBegun);
  trace_->restart();
}

void CallTracer::uploaded(const Transfers& total, bool from_pageable) {
  from_pageable_ = from_pageable;
  uploaded_bytes_ = total.uploaded_bytes - before_.uploaded_bytes;
  if (uploaded_bytes_ > 0) lap_copy(Activity::upload);
  mark(kUploaded);
}

void CallTracer::launch() {
  if (trace_->around_step) {
    graph_.launch_one_by_one(stream_, trace_->around_step);
  } else {
    graph_.launch(stream_);
  }
  mark(kComputed);
  trace_->lap(Activity::network, Doer::cpu_for_gpu);
}

void CallTracer::downloaded(const Transfers& total) {
  downloaded_bytes_ = total.downloaded_bytes - before_.downloaded_bytes;
  if (downloaded_bytes_ > 0) trace_->lap(Activity::download, Doer::cpu_for_gpu);
  mark(kDownloaded);
  check(driver().cuMemcpyDtoHAsync(stamps_on_host_.get(), gpu::address_of(stamps_.get()), stamp_bytes_, stream_),
        "tracing");
  trace_->timer = {};  // tracing is no stage's cost
}

void CallTracer::delivered() {
  if (downloaded_bytes_ > 0) lap_copy(Activity::download);
  helpers_.reset();
  add_copy(Activity::upload, kBegun, kUploaded, uploaded_bytes_);
  add_steps();
  add_copy(Activity::download, kComputed, kDownloaded, downloaded_bytes_);
  trace_->timer = {};
}

void CallTracer::add_copy(Activity activity, Mark from, Mark to, int64_t bytes) {
  if (bytes == 0) return;
  trace_->spans.push_back({.activity = activity,
                           .doer = Doer::gpu,
                           .start = time_of(from),
                           .end = time_of(to),
                           .bytes = bytes,
                           .pageable = activity == Activity::upload && from_pageable_});
}

void CallTracer::add_steps() {
  if (steps_ == 0) return;
  const std::span<const uint64_t> ends(words_of(stamps_on_host_), steps_ * kernels::kTraceWords);
  const uint64_t* starts = ends.data() + ends.size();
  const auto end_of = [&](size_t step) {
    return std::ranges::max(ends.subspan(step * kernels::kTraceWords, kernels::kTraceWords));
  };
  // The kernels' clock has an origin of its own. The last of them ends where the graph does.
  const uint64_t last = std::ranges::max(ends);
  const Clock::time_point computed = time_of(kComputed);
  const auto on_host = [&](uint64_t stamp) { return computed - std::chrono::nanoseconds(last - stamp); };

  std::map<Activity, ActivitySpan> stages;
  for (size_t step = 0; step < steps_; ++step) {
    // Under dependent launch a kernel starts early, and waits for those before it.
    uint64_t began = starts[step];
    for (const size_t earlier : steps_before(program_.plan(), program_.schedule(), step)) {
      began = std::max(began, end_of(earlier));
    }
    const Clock::time_point start = on_host(std::min(began, end_of(step)));
    const Clock::time_point end = on_host(end_of(step));
    trace_->add_step(step, Doer::gpu, start, end);
    const Activity activity = trace_->activities[step];
    ActivitySpan& stage = stages.try_emplace(activity, ActivitySpan{activity, Doer::gpu, start, end}).first->second;
    stage.start = std::min(stage.start, start);
    stage.end = std::max(stage.end, end);
  }
  for (const auto& stage : stages) trace_->spans.push_back(stage.second);
}

}  // namespace foveal::backend::cuda
