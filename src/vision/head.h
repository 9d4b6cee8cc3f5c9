#pragma once

#include <optional>
#include <vector>

#include "import/import.h"
#include "vision/family.h"

namespace foveal::vision {

/// How to read a detector's first output.
struct Head {
  Family family = Family::yolov8;
  int64_t anchors = 0;
  int64_t classes = 0;
  std::vector<int64_t> strides;  ///< of the grids that have an anchor per cell; empty where they are not known
  bool on_grid = false;          ///< whether the boxes are still to be decoded on those grids
};

/// Tells the family from the metadata, the graph and the output's shape, unless it is `given`. The graph has one
/// NCHW input. A layout that is not certain is a model error, never a guess.
Head recognise_head(const ir::Graph& graph, const importer::Metadata& metadata, std::optional<Family> given);

/// The metadata's entry, or nothing.
std::string_view entry_of(const importer::Metadata& metadata, std::string_view key);

}  // namespace foveal::vision
