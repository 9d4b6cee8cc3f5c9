#include "tools/bench/bench.h"
#include "base/files.h"
#include "cli/commands.h"

namespace foveal::cli {
namespace {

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

void bench(const Arguments& arguments, Console& console) {
  const Arguments::Study& study = arguments.study;
  if (study.compare && arguments.detector.load.settings.precision != backend::Precision::automatic) {
    fail(ErrorKind::usage, "--compare times every precision; leave out --precision");
  }
  const tools::Subject subject = subject_of(arguments, !arguments.sources.empty(), console);
  require_images(subject.sources);
  const tools::BenchOptions options = {study.iterations, study.seconds.value_or(0), study.rate, study.in_full,
                                       study.pixels};
  if (study.compare) return print_report(tools::compare(subject, options), arguments, console);
  print_report(tools::bench(subject, options), arguments, console);
}

}  // namespace foveal::cli
