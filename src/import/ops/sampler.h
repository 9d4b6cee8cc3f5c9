#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

enum class Interpolation : uint8_t { nearest, linear, cubic };
/// `mirror` reflects about the outer pixels' centres, and `mirror_edges` about their edges.
enum class Outside : uint8_t { zeros, border, mirror, mirror_edges };

/// Reads a tensor between its elements.
struct Sampler {
  Interpolation interpolation = Interpolation::linear;
  Outside outside = Outside::zeros;

  /// The tensor at `point`, in pixels along the axes that follow those of `leading`.
  Expr operator()(const Node& node, ValueId tensor, Index leading, std::span<const Expr> point) const;
};

}  // namespace foveal::importer::ops
