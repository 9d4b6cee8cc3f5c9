#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

/// Lowers a node and returns its first output. Any others go through Node::set_output.
using Lowering = ValueId (*)(Node&);

struct Operator {
  Operator(Lowering function, std::string_view limit_text = {}, std::vector<size_t> deciding_inputs = {})
      : lower(function), limits(limit_text), deciding(std::move(deciding_inputs)) {}

  Lowering lower;
  std::string_view limits;       ///< for docs/operators.md: where it falls short of the specification
  std::vector<size_t> deciding;  ///< the inputs whose values it needs at import
  bool is_quantised = false;
};

using OperatorTable = std::map<std::string_view, Operator>;

struct Family {
  std::string_view title;
  OperatorTable operators;
};

const std::vector<Family>& families();
/// By ONNX type. Null where it is not supported.
const Operator* find_operator(std::string_view type);

/// Lowers sorted nodes into a scope that has the graph's inputs, and its outputs among the names that are read.
void lower_nodes(const std::vector<onnx::Node>& nodes, const onnx::Weights& weights, Scope& scope);

// Each table has a file of its name.
OperatorTable activation_operators();
OperatorTable arithmetic_operators();
OperatorTable attention_operators();
OperatorTable constant_operators();
OperatorTable control_operators();
OperatorTable convolution_operators();
OperatorTable einsum_operators();
OperatorTable indexing_operators();
OperatorTable layout_operators();
OperatorTable logic_operators();
OperatorTable loss_operators();
OperatorTable matrix_operators();
OperatorTable normalisation_operators();
OperatorTable padding_operators();
OperatorTable pooling_operators();
OperatorTable qlinear_operators();
OperatorTable quantised_operators();
OperatorTable ranking_operators();
OperatorTable recurrent_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();
OperatorTable sampling_operators();
OperatorTable scatter_operators();
OperatorTable selection_operators();
OperatorTable sequence_operators();
OperatorTable softmax_operators();
OperatorTable transposed_convolution_operators();
OperatorTable trigonometry_operators();

}  // namespace foveal::importer::ops
