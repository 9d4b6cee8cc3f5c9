#pragma once

#include "cli/growing_file.h"
#include "cli/output_paths.h"
#include "tools/eval/result_formats.h"

namespace foveal::cli {

/// Writes detections as YOLO text, COCO JSON and CSV, each where its flag is given.
class Recorder {
 public:
  /// Writes nothing yet.
  Recorder(const Arguments& arguments, const Sources& sources);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// The files stay well-formed also where an error ends the run.
  ~Recorder() { finish(); }

  std::vector<OutputPath> outputs() const;
  /// Makes the folders and begins the files. Throws a source error.
  void open(const vision::Detector& detector);
  /// These return what could not be written. A file that has failed is given up, and the others go on.
  std::vector<std::string> record(const vision::Result& result);
  std::vector<std::string> flush();
  std::vector<std::string> finish();
  /// Has `finish` replace older files even if there was no result.
  void drop_older_files();

 private:
  std::vector<std::string> on_each_file(std::optional<std::string> (GrowingFile::*action)());

  const Sources& sources_;
  const std::filesystem::path text_folder_;
  const std::filesystem::path coco_path_;
  const std::filesystem::path csv_path_;
  const bool with_scores_;
  std::vector<std::string> names_;  ///< of the sources, all different and without extensions
  std::optional<tools::Dataset> annotations_;
  std::optional<tools::CocoResults> coco_results_;
  std::optional<GrowingFile> coco_;
  std::optional<GrowingFile> csv_;
  size_t unflushed_ = 0;  ///< results
};

}  // namespace foveal::cli
