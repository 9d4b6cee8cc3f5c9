// Detections in the formats that other tools read. docs/cli.md describes each.
#pragma once

#include <map>

#include "tools/eval/dataset.h"
#include "vision/pipeline.h"

namespace foveal::tools {

/// A label file as YOLO's trainers read it, or with each detection's score at the end of its line.
std::string yolo_text(const vision::Result& result, bool with_scores);

std::string csv_header(vision::Task task);
std::string csv_rows(std::string_view source, const vision::Result& result);

/// As JSON, for a picture of that name which no annotations list.
std::string coco_image_id(const std::string& name);

/// The entries of COCO's list of results.
class CocoResults {
 public:
  /// Images and classes get the ids of `annotations`, where there are any. Throws a usage error if those do not fit.
  CocoResults(std::span<const std::string> labels, const std::optional<Dataset>& annotations);

  /// Each begins a line, after a comma unless it is the very first. `name` is the picture's own, without an extension.
  /// Throws a source error for an image that the annotations lack.
  std::string entries(std::string_view source, const std::string& name, const vision::Result& result);

 private:
  std::string image_id(std::string_view source, const std::string& name) const;

  std::vector<std::optional<int64_t>> category_ids_;                    ///< by class
  std::optional<std::multimap<std::filesystem::path, Sample>> images_;  ///< by file name, without folders
  bool is_first_ = true;
};

}  // namespace foveal::tools
