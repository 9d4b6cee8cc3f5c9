#include "cli/recorder.h"

#include <cerrno>

#include "base/files.h"

namespace foveal::cli {
namespace {

std::string write_failure(const std::filesystem::path& path) {
  return fmt::format("cannot write {}: {}", to_utf8(path), std::generic_category().message(errno));
}

}  // namespace

void Recorder::Log::open() {
  if (path.empty()) return;
  make_folder(path.parent_path());
  file.open(path, std::ios::binary);
  if (!file) throw Error(ErrorKind::source, write_failure(path));
}

void Recorder::Log::check(std::vector<std::string>& errors) {
  if (!file.is_open() || file.good()) return;
  errors.push_back(write_failure(path));
  file.close();
}

Recorder::Recorder(const Arguments& arguments, const Sources& sources)
    : sources_(sources),
      text_folder_(path_from_utf8(arguments.records.yolo_folder)),
      with_scores_(arguments.records.with_scores),
      coco_{path_from_utf8(arguments.records.coco_file)},
      csv_{path_from_utf8(arguments.records.csv_file)} {
  namespace fs = std::filesystem;
  if (text_folder_.empty() && coco_.path.empty() && csv_.path.empty()) return;
  if (!csv_.path.empty() && fs::weakly_canonical(csv_.path) == fs::weakly_canonical(coco_.path)) {
    fail(ErrorKind::usage, "--save-coco and --save-csv name the same file");
  }
  std::vector<fs::path> outputs = {coco_.path, csv_.path};
  for (const fs::path& path : paths_in_folder(sources.all(), text_folder_, ".txt")) {
    names_.push_back(to_utf8(path.stem()));
    if (!text_folder_.empty()) outputs.push_back(path);
  }
  const fs::path ids = path_from_utf8(arguments.records.coco_ids);
  std::vector<fs::path> inputs = {path_from_utf8(arguments.model), path_from_utf8(arguments.labels_file), ids};
  for (const Source& source : sources.all()) inputs.push_back(path_from_utf8(source.name));
  refuse_overwriting(inputs, outputs);
  if (ids.empty()) return;
  if (sources.has_video()) fail(ErrorKind::usage, "--coco-ids is for images, not for video");
  annotations_ = tools::read_coco_annotations(ids);
}

void Recorder::open(const vision::Detector& detector) {
  if (!coco_.path.empty()) coco_results_.emplace(detector.labels(), std::exchange(annotations_, std::nullopt));
  make_folder(text_folder_);
  csv_.open();
  if (csv_.file.is_open()) csv_.file << tools::csv_header(detector.task());
  coco_.open();
  if (coco_.file.is_open()) coco_.file << '[';
}

std::vector<std::string> Recorder::record(const vision::Result& result) {
  std::vector<std::string> errors;
  if (names_.empty()) return errors;
  const size_t place = sources_.place_of(result.source, result.index);
  const std::string& source = sources_.all()[place].name;
  const std::string name = names_[place] + (result.moment ? fmt::format("_{}", result.moment->frame) : "");
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  };
  if (!text_folder_.empty()) {
    const std::string text = tools::yolo_text(result, with_scores_);
    attempt([&] { replace_file(text_folder_ / path_from_utf8(name + ".txt"), bytes_of(text)); });
  }
  if (coco_.file.is_open()) attempt([&] { coco_.file << coco_results_->entries(source, name, result); });
  coco_.check(errors);
  if (csv_.file.is_open()) csv_.file << tools::csv_rows(source, result);
  csv_.check(errors);
  return errors;
}

std::vector<std::string> Recorder::flush() {
  std::vector<std::string> errors;
  for (Log* log : {&coco_, &csv_}) {
    if (log->file.is_open()) log->file.flush();
    log->check(errors);
  }
  return errors;
}

std::vector<std::string> Recorder::finish() {
  if (coco_.file.is_open()) coco_.file << "\n]\n";
  std::vector<std::string> errors = flush();
  coco_.file.close();
  return errors;
}

}  // namespace foveal::cli
