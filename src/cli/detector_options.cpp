#include <algorithm>
#include <charconv>

#include "cli/commands.h"
#include "vision/labels.h"

namespace foveal::cli {

vision::DetectorOptions detector_options(const Arguments& arguments) {
  vision::DetectorOptions options = arguments.detector;
  if (!arguments.labels_file.empty()) options.labels = vision::read_labels(path_from_utf8(arguments.labels_file));
  return options;
}

vision::DetectSettings detect_settings(const Arguments& arguments, const vision::Detector& detector) {
  vision::DetectSettings settings = arguments.pipeline.settings;
  const std::vector<std::string>& labels = detector.labels();
  for (const std::string& name : arguments.classes) {
    const size_t before = settings.classes.size();
    size_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    const bool by_number = error == std::errc() && end == name.data() + name.size() && number < labels.size();
    for (size_t id = 0; id < labels.size(); ++id) {
      if (by_number ? id == number : labels[id] == name) settings.classes.push_back(static_cast<int>(id));
    }
    if (settings.classes.size() == before) {
      fail(ErrorKind::usage, "--classes: the model has no class '{}'; give a label, or a number from 0 to {}", name,
           labels.size() - 1);
    }
  }
  return settings;
}

vision::PipelineOptions pipeline_options(const Arguments& arguments, const vision::Detector& detector) {
  vision::PipelineOptions options = arguments.pipeline;
  options.settings = detect_settings(arguments, detector);
  options.threads = arguments.detector.load.settings.threads;
  options.cache_folder = arguments.detector.load.settings.cache_folder;
  return options;
}

}  // namespace foveal::cli
