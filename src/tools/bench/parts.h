// What the files of this folder share.
#pragma once

#include "runtime/context.h"
#include "tools/bench/bench.h"

namespace foveal::tools {

/// A row of a comparison, which leaves out what would be the same as in the others.
struct BenchRow {
  Memory input = Memory::host;
};

// The three ways to measure. Their `options` have a time or a number of calls.
BenchReport bench_calls(const Subject& subject, const BenchOptions& options, std::optional<BenchRow> row);
BenchReport bench_pipeline(const Subject& subject, const BenchOptions& options);
BenchReport bench_paced_files(const Subject& subject, const BenchOptions& options);

/// Refuses absent images and options that do not suit the sources, and fills in the time.
BenchOptions settled_bench_options(const Subject& subject, BenchOptions options, double usual_seconds);
/// Takes the way that suits the sources.
BenchReport bench_once(const Subject& subject, const BenchOptions& options, std::optional<BenchRow> row);

/// Loads for calls of `images` each, unless the options or the file fix a batch. A subject's own choice would be for
/// a pipeline's throughput.
Loaded load_for_calls(const Subject& subject, int64_t images);
/// What ran and where, and the load up to here: `since_load` is the time that its context or pipeline took.
BenchReport begin_bench_report(const Loaded& loaded, const Stopwatch& since_load, bool of_video);

/// Times the first call, warms up, and times a loop. `per_second` then counts calls. `call` returns false where its
/// input has run out. Returns the transfers of that loop.
backend::Transfers time_calls(const runtime::Context& context, const std::function<bool()>& call,
                              const BenchOptions& options, BenchReport& report);
/// What `measure` returns, in a tight loop.
std::vector<double> sample_times(const BenchOptions& options, const std::function<double()>& measure);
/// Comes last, since a GPU lowers its clocks in the pause.
PauseFigures time_pause(const std::function<bool()>& call);

[[noreturn]] inline void fail_for_lack_of_frames() {
  fail(ErrorKind::source, "no frame came in the timed part; give a longer video, or more time");
}

/// "pageable", "pinned" or "device".
std::string_view input_name(Memory memory);

}  // namespace foveal::tools
