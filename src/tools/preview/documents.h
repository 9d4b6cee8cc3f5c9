#pragma once

#include <string>

#include "tools/preview/gallery.h"

// What the preview serves besides its page. Bytes of a name that are not UTF-8 become U+FFFD.
namespace foveal::tools::preview {

struct Snapshot {
  std::string device;       ///< "cuda:0"
  std::string description;  ///< "NVIDIA H200"
  std::string precision;
  int cores = 0;
  double seconds = 0;      ///< since the preview began
  double cpu_seconds = 0;  ///< of the whole process
  std::vector<vision::SourceStatus> sources;
};

std::string status_json(const Snapshot& snapshot);

/// In Prometheus's text format.
std::string metrics_text(const Snapshot& snapshot);

/// A line of JSON that describes the stills, and then their JPEG files one after another.
std::string stills_bundle(const Gallery::Stills& stills);

}  // namespace foveal::tools::preview
