#pragma once

#include "import/ops/window.h"

namespace foveal::importer::ops {

struct Filters {
  ValueId weights = kAbsent;  ///< [K, C / groups, kernel...]
  ValueId bias = kAbsent;     ///< [K], if there is one
  int64_t groups = 1;
};

/// Input 1's kernel, held to the attribute `kernel_shape`.
Shape kernel_of(Node& node);
/// Input 1, the attribute `group`, and the bias at `bias_input`, which the caller checks.
Filters filters_of(Node& node, size_t bias_input = 2);

/// A convolution over any number of spatial axes. Refuses filters that do not fit the input.
ValueId convolve(const Node& node, ValueId input, const Filters& filters, const Slides& slides);

}  // namespace foveal::importer::ops
