#pragma once

#include "vision/head.h"
#include "vision/input.h"

namespace foveal::vision {

constexpr const char* kDetectionsOutput = "detections";

/// Turns a network into a graph from the call's frames to ir::Nms's rows, which become its only output.
void add_detection(ir::Graph& graph, const Head& head, const InputOptions& options, int64_t capacity);

}  // namespace foveal::vision
