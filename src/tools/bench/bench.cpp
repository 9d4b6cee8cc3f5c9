#include "tools/bench/bench.h"

#include "base/files.h"
#include "tools/bench/parts.h"
#include "video/address.h"

namespace foveal::tools {
namespace {

void check_paced_sources(std::span<const vision::Source> sources) {
  for (const vision::Source& source : sources) {
    const auto* video = std::get_if<vision::VideoAddress>(&source);
    if (video == nullptr) fail(ErrorKind::usage, "--rate takes images or video files, not both");
    if (video::Address::parse(video->address).kind != video::Address::Kind::file) {
      fail(ErrorKind::usage, "{} comes at its own pace: leave out --rate, or thin it with --max-fps",
           video::display_name(video->address));
    }
  }
}

/// Only the first images are read, so a wrong name further on would go unnoticed.
void require_images(std::span<const vision::Source> sources) {
  for (const vision::Source& source : sources) {
    const auto* list = std::get_if<vision::ImageFiles>(&source);
    if (list == nullptr) continue;
    for (const std::filesystem::path& file : list->files) {
      std::error_code error;
      if (std::filesystem::exists(std::filesystem::status(file, error))) continue;
      fail(ErrorKind::source, "{}: {}", to_utf8(file), error.message());
    }
  }
}

}  // namespace

BenchOptions settled_bench_options(const Subject& subject, BenchOptions options, double usual_seconds) {
  const auto within = [](double value, double least, double most) {
    return value == 0 || (value >= least && value <= most);
  };
  if (options.iterations < 0 || !within(options.seconds, 0, 86400) || !within(options.rate, 0.01, 100000)) {
    fail(ErrorKind::usage, "a benchmark takes 0 or more iterations, up to 86400 seconds, and a rate of 0.01 to 100000");
  }
  if (subject.has_video()) {
    if (options.steps) fail(ErrorKind::usage, "--steps takes an image or no SOURCE, not a video");
    if (options.rate > 0) check_paced_sources(subject.sources);
  } else if (options.pixels) {
    fail(ErrorKind::usage, "--pixels needs a video: bench times images from their decoded pixels");
  }
  require_images(subject.sources);
  constexpr double kWantedTicks = 20, kLongestSeconds = 10;
  if (options.seconds == 0) {
    options.seconds =
        options.rate > 0 ? std::clamp(kWantedTicks / options.rate, usual_seconds, kLongestSeconds) : usual_seconds;
  }
  return options;
}

BenchReport bench_once(const Subject& subject, const BenchOptions& options, std::optional<BenchRow> row) {
  if (!subject.has_video()) return bench_calls(subject, options, row);
  return options.rate > 0 ? bench_paced_files(subject, options) : bench_pipeline(subject, options);
}

Loaded load_for_calls(const Subject& subject, int64_t images) {
  runtime::LoadOptions load = subject.options;
  if (!subject.sources.empty() && load.batch == 0 && load.shapes.empty()) {
    try {
      load.batch = images;
      return subject.load(load);
    } catch (const Error& error) {
      // The file may fix another batch. Any other cause shows again below.
      if (error.kind() != ErrorKind::model && error.kind() != ErrorKind::usage) throw;
    }
  }
  return subject.load(subject.options);
}

BenchReport begin_bench_report(const Loaded& loaded, const Stopwatch& since_load, bool of_video) {
  const runtime::Model& model = loaded.model;
  BenchReport report = {.model = model.file().name(),
                        .device = model.backend().device(),
                        .description = model.backend().description(),
                        .precision = model.backend().precision(),
                        .batch = loaded.batch(),
                        .scope = "the network alone",
                        .load_ms = loaded.load_ms + since_load.wall_ms(),
                        .device_open_ms = loaded.device_open_ms,
                        .step_count = model.program().plan().steps.size()};
  if (const auto& predictor = loaded.predictor) {
    report.scope =
        fmt::format("{} to {}", of_video ? "packets" : "pixels", predictor->classifier() ? "classes" : "detections");
  }
  return report;
}

std::string_view input_name(Memory memory) {
  if (memory == Memory::host) return "pageable";
  return memory == Memory::pinned ? "pinned" : "device";
}

BenchReport bench(const Subject& subject, const BenchOptions& options) {
  BenchReport report = bench_once(subject, settled_bench_options(subject, options, 2), std::nullopt);
  report.resident_peak_bytes = peak_resident_bytes();
  return report;
}

}  // namespace foveal::tools
