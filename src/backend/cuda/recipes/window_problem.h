#pragma once

#include "backend/cuda/codegen/source.h"

namespace foveal::backend::cuda {

/// A Conv or a Pool in the form that its kernels see. A pointwise Conv is simplified: its stride moves into the
/// input's, and its pixels become one long row where memory allows, so that no tile is wasted on edges.
/// For a Conv with a feeder it describes the feeder, and has the Conv as its `follower`.
struct WindowProblem {
  WindowProblem(const ir::Plan& whole, const ir::Op& own);

  /// The follower, as far as the order of its weights goes.
  WindowProblem of_follower() const;
  int64_t follower_filters() const { return follower != nullptr ? follower->bias.size() : 0; }

  bool is_depthwise() const { return conv != nullptr && groups > 1 && channels == 1 && filters == 1; }
  int64_t taps() const { return window.y.size * window.x.size; }
  int64_t pixels() const { return images * out_height * out_width; }
  DType input_type() const { return plan.graph[input].dtype; }
  /// Whether `count` channels from any multiple of `count` in any group can move as a vector.
  bool loads_vectors(int count) const;
  /// Filter `filter` of all groups' together.
  const float* weights_of(int64_t filter) const {
    return conv->weights.as<float>().data() + filter * channels * taps();
  }

  /// Adds the problem's constants, and a Body with the loop variables image, y, x, group and vector.
  void describe(Source& source, int vector_width) const;

  const ir::Plan& plan;
  const ir::Op& op;
  const ir::Op* layer;       ///< `op`, or its feeder
  const ir::Conv* conv;      ///< the layer's; null for a Pool
  const ir::Conv* follower;  ///< null without a feeder
  ir::ValueId input;
  ir::Window window;
  int64_t groups = 1;
  int64_t channels;  ///< in one group
  int64_t filters;   ///< in one group
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t out_height;
  int64_t out_width;
  int64_t image_stride;
  int64_t channel_stride;
  int64_t row_stride;
  int64_t pixel_stride;
  bool is_flat = false;
};

}  // namespace foveal::backend::cuda
