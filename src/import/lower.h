#pragma once

#include "import/onnx/model.h"

namespace foveal::importer {

/// Throws one error that lists every operator which cannot be lowered, or else says that the opset is out of range.
void check_support(const onnx::Model& model);

/// The nodes must be sorted and supported, and `shapes` must have every input's. An input in `values` stays a port, but
/// the nodes see that constant.
ir::Graph lower(const onnx::Model& model, const Shapes& shapes, const Values& values = {});

}  // namespace foveal::importer
