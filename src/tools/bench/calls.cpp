// Times the network alone, or a task on decoded images.
#include "tools/bench/parts.h"
#include "tools/samples.h"

namespace foveal::tools {
namespace {

/// Calls of a model on its samples, wherever those are put.
class SampleCaller {
 public:
  SampleCaller(const Subject& subject, const Loaded& loaded) : loaded_(loaded) {
    if (!loaded.predictor) {
      network_.emplace(loaded.model);
      return;
    }
    const vision::PipelineOptions options = subject.pipeline_options(*loaded.predictor);
    if (options.decode == vision::Decode::gpu) {
      fail(ErrorKind::usage, "--decode gpu needs a video: bench times images from their decoded pixels");
    }
    task_.emplace(*loaded.predictor, options.settings);
  }

  runtime::Context& context() { return task_ ? task_->context() : *network_; }

  /// Returns the kind that they got: the CPU has only one.
  Memory put_samples_in(Memory kind, std::span<const SampleFrame> frames) {
    const backend::Footprint before = footprint();
    SampleMemory& memory = memories_.emplace_back(loaded_.model, kind);
    if (task_) {
      frames_ = memory.batch_of(frames, loaded_.predictor->batch());
    } else {
      memory.bind(*network_, random_inputs(loaded_.model.inputs()));
    }
    const backend::Footprint after = footprint();
    samples_.device += after.device - before.device;
    samples_.pinned += after.pinned - before.pinned;
    return memory.kind();
  }

  /// Without the samples, which stand for the caller's own memory.
  backend::Footprint footprint() const {
    const backend::Footprint all = loaded_.model.backend().footprint();
    return {all.device - samples_.device, all.pinned - samples_.pinned, all.weights};
  }

  bool call() {
    task_ ? void(task_->run(frames_)) : network_->run();
    return true;
  }

 private:
  const Loaded& loaded_;
  std::vector<SampleMemory> memories_;
  backend::Footprint samples_;
  std::vector<FrameView> frames_;
  std::optional<runtime::Context> network_;
  std::optional<vision::PredictorContext> task_;
};

std::vector<StepTime> bench_steps(runtime::Context& context) {
  const backend::Program& program = context.model().program();
  const ir::Plan& plan = program.plan();
  const std::vector<double> times = context.time_steps();
  std::vector<StepTime> steps;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    StepTime& step = steps.emplace_back(StepTime{program.kernel_name(i)});
    const std::vector<int> origins = plan.origins_of(plan.steps[i]);
    if (!origins.empty()) step.node = plan.graph.origins[static_cast<size_t>(origins.front())].name;
    for (const int origin : origins) {
      const std::string& note = plan.graph.origins[static_cast<size_t>(origin)].note;
      if (!note.empty()) step.note = note;
    }
    if (i < times.size()) step.microseconds = times[i];
  }
  return steps;
}

}  // namespace

BenchReport bench_calls(const Subject& subject, const BenchOptions& options, std::optional<BenchRow> row) {
  // Before the load, which takes far longer than finding that an image is bad.
  const auto frames = first_frames(subject.sources, static_cast<size_t>(std::max<int64_t>(subject.options.batch, 1)));
  const Loaded loaded = load_for_calls(subject, 1);
  const Stopwatch since_load;
  SampleCaller caller(subject, loaded);
  BenchReport report = begin_bench_report(loaded, since_load, false);

  const Memory usual = loaded.predictor ? Memory::host : Memory::device;
  report.input = caller.put_samples_in(row ? row->input : usual, frames);
  const auto call = [&] { return caller.call(); };
  const backend::Transfers copies = time_calls(caller.context(), call, options, report);
  const int64_t calls = report.iterations;
  report.transfers = {copies.uploads / calls, copies.uploaded_bytes / calls, copies.downloads / calls,
                      copies.downloaded_bytes / calls};
  report.per_second *= static_cast<double>(report.batch);
  report.memory = caller.footprint();

  if (report.device != "cpu" && (!row || row->input == Memory::device)) {
    if (report.input != Memory::device) caller.put_samples_in(Memory::device, frames);
    call();
    const BenchOptions tight = {options.iterations, options.rate > 0 ? options.seconds / 10 : options.seconds};
    std::vector<double> times = sample_times(tight, [&] { return caller.context().timed().value(); });
    report.gpu_p50_ms = percentile(times, 50);
  }
  if (options.steps) report.steps = bench_steps(caller.context());
  if (row) return report;
  if (report.device != "cpu" && report.input != Memory::device) caller.put_samples_in(*report.input, frames);
  report.pause = time_pause(call);
  return report;
}

}  // namespace foveal::tools
