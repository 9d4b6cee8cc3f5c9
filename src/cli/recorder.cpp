#include "cli/recorder.h"

#include <map>

#include "base/files.h"

namespace foveal::cli {
namespace {

/// Behind a slow --save there is always another result ready, and so no pause in which to write.
constexpr size_t kMostUnflushed = 32;

/// Distinct names can still give one id: 001 and 1, or an image v_1 and a frame of the video v.
void refuse_equal_ids(std::span<const Source> sources, std::span<const std::string> names) {
  std::map<std::string, size_t> videos;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].is_video()) videos.emplace(names[i] + '_', i);
  }
  std::map<std::string, size_t> images;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].is_video()) continue;
    const size_t digits = names[i].find_last_not_of("0123456789") + 1;
    const auto video = digits < names[i].size() ? videos.find(names[i].substr(0, digits)) : videos.end();
    const size_t other =
        video != videos.end() ? video->second : images.emplace(tools::coco_image_id(names[i]), i).first->second;
    if (other == i) continue;
    fail(ErrorKind::usage, "--save-coco would give {} and {} the same image_id; rename one", sources[other].name,
         sources[i].name);
  }
}

}  // namespace

Recorder::Recorder(const Arguments& arguments, const Sources& sources)
    : sources_(sources),
      text_folder_(path_from_utf8(arguments.records.yolo_folder)),
      coco_path_(path_from_utf8(arguments.records.coco_file)),
      csv_path_(path_from_utf8(arguments.records.csv_file)),
      with_scores_(arguments.records.with_scores) {
  if (text_folder_.empty() && coco_path_.empty() && csv_path_.empty()) return;
  for (const auto& path : paths_in_folder(sources.all(), {}, ".txt")) names_.push_back(to_utf8(path.stem()));
  if (arguments.records.coco_ids.empty()) {
    if (!coco_path_.empty()) refuse_equal_ids(sources.all(), names_);
    return;
  }
  if (sources.has_video()) fail(ErrorKind::usage, "--coco-ids is for images, not for video");
  annotations_ = tools::read_coco_annotations(path_from_utf8(arguments.records.coco_ids));
}

std::vector<OutputPath> Recorder::outputs() const {
  std::vector<OutputPath> paths;
  if (!coco_path_.empty()) paths.push_back({"--save-coco", coco_path_});
  if (!csv_path_.empty()) paths.push_back({"--save-csv", csv_path_});
  for (size_t i = 0; i < names_.size() && !text_folder_.empty(); ++i) {
    paths.push_back({"--save-txt", text_folder_ / path_from_utf8(names_[i] + ".txt"), sources_.all()[i].is_video()});
  }
  return paths;
}

void Recorder::open(const vision::Detector& detector) {
  if (!coco_path_.empty()) coco_results_.emplace(detector.labels(), std::exchange(annotations_, std::nullopt));
  make_folder(text_folder_);
  if (!csv_path_.empty()) csv_.emplace(csv_path_, tools::csv_header(detector.task()), "");
  if (!coco_path_.empty()) coco_.emplace(coco_path_, "[", "\n]\n");
}

std::vector<std::string> Recorder::record(const vision::Result& result) {
  if (names_.empty()) return {};
  std::vector<std::string> errors = ++unflushed_ > kMostUnflushed ? flush() : std::vector<std::string>();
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
  if (coco_) attempt([&] { coco_->add(coco_results_->entries(source, name, result)); });
  if (csv_) csv_->add(tools::csv_rows(source, result));
  return errors;
}

void Recorder::drop_older_files() {
  if (coco_) coco_->add("");
  if (csv_) csv_->add("");
}

std::vector<std::string> Recorder::flush() { return on_each_file(&GrowingFile::flush); }
std::vector<std::string> Recorder::finish() { return on_each_file(&GrowingFile::finish); }

std::vector<std::string> Recorder::on_each_file(std::optional<std::string> (GrowingFile::*action)()) {
  unflushed_ = 0;
  std::vector<std::string> errors;
  for (std::optional<GrowingFile>* file : {&coco_, &csv_}) {
    if (auto error = *file ? std::invoke(action, **file) : std::nullopt) errors.push_back(std::move(*error));
  }
  return errors;
}

}  // namespace foveal::cli
