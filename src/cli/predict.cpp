#include <algorithm>

#include "cli/commands.h"
#include "cli/printer.h"
#include "cli/recorder.h"
#include "cli/saver.h"
#include "tools/preview/preview.h"

namespace foveal::cli {
namespace {

/// Everywhere that a pipeline's events go.
struct Outputs {
  Printer printer;
  Recorder& recorder;
  std::optional<Saver> saver;
  std::optional<tools::Preview> preview;

  void operator()(const vision::Result& result) {
    const std::vector<std::string> errors = recorder.record(result);
    if (preview) preview->show(result);
    if (saver) saver->save(result);
    printer.print(result);  // after the files have it, since this throws where stdout is gone
    report(errors);
    if (saver) report(saver->take_errors());
  }
  void operator()(const vision::Failure& failure) { printer.print(failure); }
  void operator()(const vision::Notice& notice) { printer.notice(notice.message); }
  void operator()(const vision::Ended& ended) {
    if (saver) saver->end(ended.source);
  }

  void report(const std::vector<std::string>& errors) {
    for (const std::string& error : errors) printer.error(error);
  }

  void finish() {
    if (!printer.has_failed()) recorder.drop_older_files();
    report(recorder.finish());
    if (saver) saver->finish();
    if (saver) report(saver->take_errors());
    printer.summarise();
    if (saver && !saver->summary().empty()) printer.notice(saver->summary());
  }
};

void drain(vision::Pipeline& pipeline, Outputs& outputs) {
  for (auto event = pipeline.next(); event; event = pipeline.next()) {
    for (; event; event = pipeline.try_next()) std::visit(outputs, *event);
    outputs.report(outputs.recorder.flush());
    outputs.printer.flush();
  }
}

std::vector<OutputPath> all_outputs(const Sources& sources, std::span<const std::filesystem::path> saved,
                                    const Recorder& recorder) {
  std::vector<OutputPath> outputs = recorder.outputs();
  for (size_t i = 0; i < saved.size(); ++i) {
    outputs.push_back({"--save", saved[i]});
    if (sources.all()[i].is_video())
      outputs.push_back({"--save", std::filesystem::path(saved[i]) += kPartialFileSuffix});
  }
  return outputs;
}

bool is_cut_short(const vision::SourceStatus& source) {
  const bool is_over = source.state == vision::SourceState::ended || source.state == vision::SourceState::failed;
  return !source.live && (!is_over || output_was_lost());
}

}  // namespace

int predict(const Arguments& arguments, Console& console) {
  // What may be refused is looked at before the model is loaded.
  const Sources sources(arguments.sources, console);
  std::vector<std::filesystem::path> saved;
  if (!arguments.save.empty()) saved = save_paths(sources.all(), path_from_utf8(arguments.save));
  Recorder recorder(arguments, sources);
  std::vector<vision::Source> feeds = sources.for_pipeline();
  refuse_overwriting(arguments, files_of(feeds), all_outputs(sources, saved, recorder));
  std::optional<tools::PreviewPort> port;
  if (arguments.preview) port.emplace(*arguments.preview);

  const vision::Predictor predictor =
      vision::load_predictor_for(feeds, path_from_utf8(arguments.model), predictor_options(arguments));
  const vision::PipelineOptions options = pipeline_options(arguments, predictor);
  vision::Pipeline pipeline(predictor, options);
  const Interrupts interrupts([&] { pipeline.stop(); });

  Outputs outputs = {{sources, pipeline, arguments.json, console}, recorder};
  if (!saved.empty()) {
    outputs.saver.emplace(sources, std::move(saved), pipeline, options.threads > 0 ? options.threads : usable_cores());
  }
  if (predictor.detector()) recorder.open(*predictor.detector());
  for (vision::Source& source : feeds) pipeline.add(std::move(source));
  if (port) {
    console.notice(fmt::format("preview at {}{}", port->url(),
                               port->loopback() ? "" : " (anyone who can reach it sees the pictures)"));
    outputs.preview.emplace(std::move(*port), pipeline);
  }
  drain(pipeline, outputs);
  outputs.finish();

  int status = outputs.printer.has_failed() ? kFailed : kDone;
  if (const auto interrupted = interrupts.exit_status()) {
    // An interrupt is how a live source ends, but it leaves a file undone.
    if (std::ranges::any_of(pipeline.status(), is_cut_short)) status = *interrupted;
    // All is written. Cameras get time to hang up, but a large network's call on a CPU can take seconds.
    exit_after(std::chrono::milliseconds(600), status);
  }
  return status;
}

}  // namespace foveal::cli
