#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

// Unlike the builder's, these take whatever a file can ask for, empty tensors included.
ValueId reshaped(const Node& node, ValueId value, const Shape& shape);
ValueId joined(const Node& node, const Sequence& pieces, int64_t axis);
/// Joins along a new axis.
ValueId stacked(const Node& node, Sequence pieces, int64_t axis);
Sequence split_into(const Node& node, ValueId value, size_t axis, const Integers& sizes);

}  // namespace foveal::importer::ops
