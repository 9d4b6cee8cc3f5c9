#include "backend/cpu/executor.h"

#include <chrono>
#include <cmath>
#include <exception>

#include "backend/call_trace.h"
#include "backend/cpu/repeated_rows.h"
#include "backend/nan_error.h"
#include "backend/pool_time.h"

namespace foveal::backend::cpu {
namespace {

/// Runs a call on the calling thread, with the pool's help, so there is nothing left to wait for.
class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const ir::Plan& plan, const Schedule& schedule, const Machine& machine)
      : plan_(plan),
        schedule_(schedule),
        routines_(*machine.routines),
        team_(machine.threads),
        buffers_(schedule.buffers.size()),
        repeated_(plan),
        copies_rows_(!machine.bf16) {
    for (const auto& kernels : schedule.steps) {
      for (const auto& kernel : kernels) {
        own_offset_ = std::max(own_offset_, kernel->shared_bytes());
        own_pitch_ = std::max(own_pitch_, kernel->own_bytes());
      }
    }
    const int64_t arena_bytes = round_up(schedule.arena_bytes, ir::kArenaAlignment);
    memory_ = allocate_zeroed(arena_bytes + own_offset_ + own_pitch_ * machine.threads);
    scratch_ = memory_.get() + arena_bytes;
  }

  void enqueue(const Call& call) override {
    const Workspace workspace = prepare(call);
    try {
      if (call.trace != nullptr) {
        run_traced(call, workspace, *call.trace);
      } else {
        for (size_t step = 0; step < schedule_.steps.size(); ++step) run_step(step, workspace);
        check_outputs(call);
      }
    } catch (...) {
      if (!error_) error_ = std::current_exception();
    }
    team_.rest();
  }

  void wait() override {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  /// Steps are timed within whole runs, where they find the caches as a real call leaves them.
  std::vector<double> time_steps(const Call& call) override {
    constexpr int kRuns = 7;
    const Workspace workspace = prepare(call);
    std::vector<double> least(schedule_.steps.size(), INFINITY);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    for (int run = 0; run < kRuns && std::chrono::steady_clock::now() < deadline; ++run) {
      for (size_t step = 0; step < least.size(); ++step) {
        const auto start = std::chrono::steady_clock::now();
        run_step(step, workspace);
        const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
        least[step] = std::min(least[step], taken.count());
      }
    }
    team_.rest();
    return least;
  }

  const std::byte* arena() const override { return memory_.get(); }

 private:
  static void require_host(Memory memory, const char* what) {
    if (memory != Memory::device) return;
    fail(ErrorKind::usage,
         "{} is in device memory, but the model runs on the CPU; copy it to the host or load the model on the GPU",
         what);
  }

  Workspace prepare(const Call& call) {
    ensure(call.inputs.size() == plan_.graph.inputs.size() && call.outputs.size() == plan_.graph.outputs.size(),
           "a call has a tensor for each port");
    for (const TensorView& input : call.inputs) require_host(input.memory, "an input");
    for (const TensorView& output : call.outputs) require_host(output.memory, "an output");
    for (const FrameView& frame : call.data.frames) require_host(frame.memory, "a frame");
    if (call.stream.value_or(nullptr) != nullptr) {
      fail(ErrorKind::usage, "the call names a CUDA stream, but the model runs on the CPU; leave the stream out");
    }
    for (size_t i = 0; i < buffers_.size(); ++i)
      buffers_[i] = static_cast<std::byte*>(address(schedule_.buffers[i], call));
    if (copies_rows_) repeated_.find(call.data.frames);
    return {buffers_, team_, call.data, scratch_, own_offset_, own_pitch_};
  }

  void* address(const ir::Buffer& buffer, const Call& call) const {
    const auto source = static_cast<size_t>(buffer.source);
    switch (buffer.space) {
      case ir::Space::input: return call.inputs[source].data;
      case ir::Space::output: return call.outputs[source].data;
      case ir::Space::constant: return const_cast<std::byte*>(plan_.graph[buffer.source].constant.value().data());
      case ir::Space::arena: break;
    }
    return memory_.get() + buffer.arena_offset;
  }

  void run_step(size_t step, Workspace workspace) {
    if (schedule_.steps[step].size() == 1) workspace.spare = repeated_.spare_in(step);
    for (const auto& kernel : schedule_.steps[step]) kernel->run(workspace);
    repeated_.fill(step, workspace);
  }

  void run_traced(const Call& call, const Workspace& workspace, CallTrace& trace) {
    PoolTime pool(!std::exchange(was_traced_, true));
    trace.restart();
    const size_t steps = schedule_.steps.size();
    for (size_t step = 0; step < steps; ++step) {
      const auto start = ActivitySpan::Clock::now();
      const auto run = [&] { run_step(step, workspace); };
      trace.around_step ? trace.around_step(step, run) : run();
      trace.add_step(step, Doer::cpu, start, ActivitySpan::Clock::now());
      if (step + 1 == steps) {
        check_outputs(call);
      } else if (trace.activities[step + 1] == trace.activities[step]) {
        continue;
      }
      trace.lap(trace.activities[step]).cpu += pool.lap(trace.activities[step]);
    }
  }

  bool has_nan(const float* values, Interval part) const {
    return routines_.find(values + part.first, part.size(), NAN) < part.size();
  }

  bool has_nan(const uint16_t* halves, Interval part) const {
    std::array<float, 1024> some{};
    for (; part.size() > 0; part.first += std::ssize(some)) {
      const int64_t count = std::min<int64_t>(part.size(), std::ssize(some));
      routines_.widen(halves + part.first, count, some.data());
      if (has_nan(some.data(), {0, count})) return true;
    }
    return false;
  }

  void check_output(const TensorView& output, ir::ValueId value) {
    if (!is_real(output.dtype)) return;
    share_out(team_, element_count(output.shape), 1, [&](Interval part, int /*seat*/) {
      if (output.dtype == DType::f32 ? has_nan(static_cast<const float*>(output.data), part)
                                     : has_nan(static_cast<const uint16_t*>(output.data), part))
        report_nan(plan_, value);
    });
  }

  void check_outputs(const Call& call) {
    for (size_t i = 0; i < call.outputs.size(); ++i) check_output(call.outputs[i], plan_.graph.outputs[i].value);
  }

  const ir::Plan& plan_;
  const Schedule& schedule_;
  const Routines& routines_;
  Team team_;
  std::vector<std::byte*> buffers_;
  RepeatedRows repeated_;
  bool copies_rows_;                   ///< in BF16 a tile's rows round so differently that a copy would move scores
  std::shared_ptr<std::byte> memory_;  ///< the arena, then scratch memory
  std::byte* scratch_ = nullptr;
  int64_t own_offset_ = 0;
  int64_t own_pitch_ = 0;
  std::exception_ptr error_;
  bool was_traced_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const ir::Plan& plan, const Schedule& schedule, const Machine& machine) {
  return std::make_unique<CpuExecutor>(plan, schedule, machine);
}

}  // namespace foveal::backend::cpu
