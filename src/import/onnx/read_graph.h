#pragma once

#include "import/onnx/functions.h"
#include "import/onnx/wire.h"

namespace foveal::importer::onnx {

/// Reads a GraphProto into the model's nodes, weights and ports.
void read_graph(Reader message, const DataSource& data, Model& model);
/// Reads a FunctionProto, and gives it with the type of the nodes that call it.
std::pair<std::string, Function> read_function(Reader message, const DataSource& data);
/// The version in an OperatorSetIdProto, if that is of ONNX's own domain.
std::optional<int64_t> read_own_opset(Reader message);

}  // namespace foveal::importer::onnx
