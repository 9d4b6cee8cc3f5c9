#include "tools/bench/bench.h"
#include "cli/commands.h"

namespace foveal::cli {

void bench(const Arguments& arguments, Console& console) {
  const Arguments::Study& study = arguments.study;
  if (study.compare && arguments.detector.load.settings.precision != backend::Precision::automatic) {
    fail(ErrorKind::usage, "--compare times every precision; leave out --precision");
  }
  const tools::Subject subject = subject_of(arguments, !arguments.sources.empty(), console);
  const tools::BenchOptions options = {study.iterations, study.seconds.value_or(0), study.rate, study.in_full,
                                       study.pixels};
  if (study.compare) return print_report(tools::compare(subject, options), arguments, console);
  print_report(tools::bench(subject, options), arguments, console);
}

}  // namespace foveal::cli
