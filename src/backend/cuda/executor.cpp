#include "backend/cuda/executor.h"

#include <algorithm>

#include "backend/cuda/call_tracer.h"
#include "backend/cuda/staging.h"
#include "backend/cuda/timing.h"
#include "backend/cuda/workspace.h"
#include "backend/nan_error.h"
#include "gpu/waiter.h"

namespace foveal::backend::cuda {
namespace {

using gpu::check;
using gpu::driver;
using kernels::Fault;

std::vector<size_t> scratch_bytes_of(const CudaProgram& program) {
  std::vector<size_t> bytes;
  for (const Stage& stage : program.stages()) bytes.push_back(stage.kernel->scratch_bytes);
  return bytes;
}

kernels::Thresholds thresholds_of(const ir::NmsSettings& settings) {
  kernels::Thresholds thresholds = {settings.score_threshold, settings.iou_threshold, settings.max_detections,
                                    settings.classes.empty() ? 0 : 1};
  for (const int class_id : settings.classes) {
    if (class_id >= kernels::kMostFilteredClasses) {
      fail(ErrorKind::usage, "the GPU filters by class ids below {}, not {}", kernels::kMostFilteredClasses, class_id);
    }
    if (class_id >= 0) thresholds.wanted[class_id / 32] |= 1U << (class_id % 32);
  }
  return thresholds;
}

[[noreturn]] void report(Fault fault, const ir::Plan& plan, const ir::Op& op) {
  const ir::Op* feeder = plan.feeder(op);
  switch (fault) {
    case Fault::half_overflow:
      fail(ErrorKind::numeric,
           "{}{} overflowed FP16, or met a value that is not finite. Check the input, or let foveal verify find the "
           "layers to hold in FP32 with --keep-fp32, or use the precision fp32",
           feeder != nullptr ? ir::describe(plan.graph, *feeder) + " or " : "", ir::describe(plan.graph, op));
    case Fault::not_a_number: report_nan(plan, op.output());
    case Fault::score_not_finite: fail(ErrorKind::numeric, "the model produced a score that is not finite");
    default: fail(ErrorKind::numeric, "the model produced a box that is not finite");
  }
}

class CudaExecutor final : public Executor {
 public:
  explicit CudaExecutor(const CudaProgram& program)
      : program_(program),
        device_(program.gpu().device),
        workspace_(device_, program.plan(), program.constants(), scratch_bytes_of(program), false),
        status_memory_(device_.allocate_pinned(program.stages().size() * sizeof(Fault))),
        status_(reinterpret_cast<Fault*>(status_memory_.get()), program.stages().size()),
        staging_(program.gpu(), program.plan()),
        own_stream_(device_.make_stream()),
        done_(device_.make_event()),
        stopwatch_(device_) {
    std::ranges::fill(status_, Fault::none);
    workspace_.addresses.status = status_.data();
    const gpu::Device::Scope scope(device_);
    graph_.emplace(device_, program.plan(), program.stages(), program.schedule(), workspace_.addresses);
  }

  ~CudaExecutor() override {
    if (in_flight_) driver().cuEventSynchronize(done_.get());
  }

  void enqueue(const Call& call) override {
    const gpu::Device::Scope scope(device_);
    queue(call, stream_of(call));
    mark_end();
  }

  void wait() override {
    if (!in_flight_) return;
    const gpu::Device::Scope scope(device_);
    in_flight_ = false;
    if (program_.gpu().settings.waiting == Waiting::spin) {
      gpu::Waiter::spin_until(done_.get());
    } else {
      waiter_.sleep_until(done_.get(), queued_at_);
    }
    if (traced_) tracer_->waited();
    staging_.deliver();
    if (traced_) tracer_->delivered();
    // Later steps only pass the first one's trouble on.
    const auto first = std::ranges::find_if(status_, [](Fault fault) { return fault != Fault::none; });
    if (first == status_.end()) return;
    const Fault fault = *first;
    std::ranges::fill(status_, Fault::none);
    const ir::Plan& plan = program_.plan();
    report(fault, plan, plan.op(plan.steps[static_cast<size_t>(first - status_.begin())]));
  }

  void when_done(std::function<void()> done) override {
    if (!in_flight_) return done();
    const gpu::Device::Scope scope(device_);
    // Unlike a host function, a callback also runs after a fault.
    const auto run = [](CUstream /*stream*/, CUresult /*status*/, void* owned) {
      (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(owned)))();
    };
    auto owned = std::make_unique<std::function<void()>>(std::move(done));
    check(driver().cuStreamAddCallback(stream_, run, owned.get(), 0), "awaiting a call");
    std::ignore = owned.release();
  }

  std::optional<double> timed(const Call& call) override {
    const gpu::Device::Scope scope(device_);
    const CUstream stream = stream_of(call);
    const double milliseconds = stopwatch_.time(stream, [&] { queue(call, stream); });
    mark_end();
    gpu::Waiter::spin_until(done_.get());  // this is no call for the waiter to learn from
    wait();
    return milliseconds;
  }

  std::vector<double> time_steps(const Call& call) override {
    timed(call);
    const gpu::Device::Scope scope(device_);
    return cuda::time_steps(program_.gpu(), program_.plan(), program_.stages(), workspace_.addresses,
                            program_.schedule().trigger, [&](LaunchGraph& graph) { set_arguments(graph, call); });
  }

  Transfers transfers() const override { return staging_.transfers(); }
  const std::byte* arena() const override { return workspace_.memory.get(); }

 private:
  CUstream stream_of(const Call& call) const {
    return call.stream ? static_cast<CUstream>(*call.stream) : own_stream_.get();
  }

  void set_arguments(LaunchGraph& graph, const Call& call) const {
    const std::vector<std::byte*>& buffers = workspace_.addresses.buffers;
    for (size_t i = 0; i < buffers.size(); ++i) graph.move_buffer(i, buffers[i]);
    graph.set_frames(staging_.frames());
    graph.set_thresholds(thresholds_of(call.data.nms));
  }

  void queue(const Call& call, CUstream stream) {
    // Calls share the arena, so one on another stream follows the last.
    if (in_flight_ && stream != stream_) check(driver().cuStreamWaitEvent(stream, done_.get(), 0), "ordering calls");
    stream_ = stream;
    staging_.require_delivered();
    traced_ = false;
    try {
      if (call.trace != nullptr) return queue_traced(call, stream);
      staging_.before(call, stream, workspace_.addresses.buffers);
      set_arguments(*graph_, call);
      graph_->launch(stream);
      staging_.after(call, stream);
    } catch (...) {
      // The caller will not wait for this call, so what is queued of it must be done with the caller's memory.
      driver().cuStreamSynchronize(stream);
      staging_.discard();
      throw;
    }
  }

  void queue_traced(const Call& call, CUstream stream) {
    if (!tracer_) tracer_.emplace(program_, workspace_.addresses);
    tracer_->begin(call, stream, transfers(), staging_.has_helpers());
    staging_.before(call, stream, workspace_.addresses.buffers);
    tracer_->uploaded(transfers(), staging_.took_pageable());
    set_arguments(tracer_->graph(), call);
    tracer_->launch();
    staging_.after(call, stream);
    tracer_->downloaded(transfers());
    traced_ = true;
  }

  void mark_end() {
    check(driver().cuEventRecord(done_.get(), stream_), "marking the end of a call");
    queued_at_ = gpu::Waiter::Clock::now();
    in_flight_ = true;
  }

  const CudaProgram& program_;
  const gpu::Device& device_;
  Workspace workspace_;
  /// In host memory that kernels write only when something is wrong, so a good call downloads nothing for it.
  gpu::Allocation status_memory_;
  std::span<Fault> status_;
  Staging staging_;
  gpu::Stream own_stream_;
  gpu::Event done_;
  Stopwatch stopwatch_;
  std::optional<LaunchGraph> graph_;
  std::optional<CallTracer> tracer_;
  bool traced_ = false;  ///< the latest call
  gpu::Waiter waiter_;
  CUstream stream_ = nullptr;
  gpu::Waiter::Clock::time_point queued_at_;
  bool in_flight_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const CudaProgram& program) { return std::make_unique<CudaExecutor>(program); }

}  // namespace foveal::backend::cuda
