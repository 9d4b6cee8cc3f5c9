#pragma once

#include <filesystem>

#include "backend/cuda/kernel.h"
#include "vision/family.h"

namespace foveal::test {

/// A card of each generation, as its driver describes it.
gpu::Properties card(int architecture);

/// A small detector from frames to boxes, with a step for every kernel template.
ir::Graph little_detector();
/// The steps of a task with no network before them. Rotated boxes take every class, of more than Nms can sort.
ir::Graph bare_head(vision::Task task);
ir::Graph detector_from(const std::filesystem::path& model);

}  // namespace foveal::test
