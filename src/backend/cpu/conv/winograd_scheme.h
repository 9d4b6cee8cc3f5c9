#pragma once

#include <vector>

#include "backend/cpu/conv/problem.h"
#include "backend/cpu/conv/tiling.h"

namespace foveal::backend::cpu {

/// A Winograd algorithm along one axis: `outputs` results from as many products as it has inputs, its points.
struct WinogradScheme {
  Winograd id;
  int64_t outputs;
  int64_t taps;
  int64_t stride;
  /// What each point's input is multiplied by, as a combination of the taps. The last serves all further points.
  std::vector<std::vector<double>> filters;

  int64_t points() const { return (outputs - 1) * stride + taps; }
  Interval points_of(int64_t filter) const {
    return {filter, filter + 1 == std::ssize(filters) ? points() : filter + 1};
  }
  bool suits(const ConvProblem& problem) const;
  int64_t tiles(const Image& output) const {
    return output.batch * ceil_div(output.height, outputs) * ceil_div(output.width, outputs);
  }
};

/// By Winograd's values.
const std::vector<WinogradScheme>& winograd_schemes();

/// Transforms a panel's weights into [filter y][filter x][input channel][column].
void transform_weights(const Routines& routines, const WinogradScheme& scheme, const Tensor& weights,
                       const Panel& panel, float* to);

}  // namespace foveal::backend::cpu
