#pragma once

#include "import/onnx/model.h"

namespace foveal::importer::onnx {

/// How deep subgraphs and calls may nest, so that a file cannot exhaust the stack.
constexpr int kMaxNesting = 64;

struct Function {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  int64_t opset = 0;
};

/// By the type of the nodes that call them.
using Functions = std::map<std::string, Function, std::less<>>;

/// The nodes with each call replaced by its function's body, in subgraphs too.
std::vector<Node> inline_functions(const std::vector<Node>& nodes, const Functions& functions);

}  // namespace foveal::importer::onnx
