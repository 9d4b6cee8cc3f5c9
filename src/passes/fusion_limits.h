#pragma once

#include <cstddef>

namespace foveal::passes {

/// Bounds the time that a kernel takes to compile.
constexpr size_t kMostFusedNodes = 1200;
/// A reader is rebuilt for each Map that it takes in, and a step this long has nothing more to gain.
constexpr int kMostFusedDepth = 128;

}  // namespace foveal::passes
