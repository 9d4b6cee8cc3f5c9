#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

/// Lowers a node and returns its first output. Any others go through Node::set_output.
using Lowering = ValueId (*)(Node&);
using OperatorTable = std::map<std::string_view, Lowering>;

/// Every supported operator, by its ONNX type.
const OperatorTable& operators();

// Each family has a file of its name.
OperatorTable activation_operators();
OperatorTable arithmetic_operators();
OperatorTable constant_operators();
OperatorTable convolution_operators();
OperatorTable indexing_operators();
OperatorTable layout_operators();
OperatorTable logic_operators();
OperatorTable matrix_operators();
OperatorTable normalisation_operators();
OperatorTable pooling_operators();
OperatorTable ranking_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();

}  // namespace foveal::importer::ops
