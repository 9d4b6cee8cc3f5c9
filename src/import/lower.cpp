#include "import/lower.h"

#include "import/ops/operators.h"

namespace foveal::importer {
namespace {

constexpr int64_t kOldestOpset = 7;

/// Converts between FP16 at a port and FP32 inside.
ir::ValueId stored_as(ir::Builder& builder, ir::ValueId value, DType dtype) {
  if (builder.dtype(value) == dtype) return value;
  return builder.map(dtype, builder.shape(value), [&](const ir::Index& at) { return builder.load(value, at); });
}

ops::NameSet names_read(const onnx::Model& model) {
  ops::NameSet names;
  for (const onnx::Node& node : model.nodes) names.insert(node.inputs.begin(), node.inputs.end());
  for (const DeclaredPort& output : model.outputs) names.insert(output.name);
  names.erase("");
  return names;
}

}  // namespace

void check_support(const onnx::Model& model) {
  std::map<std::string_view, std::vector<std::string_view>> unsupported;
  for (const onnx::Node& node : model.nodes) {
    if (!ops::operators().contains(node.type)) unsupported[node.type].push_back(node.name);
  }
  std::string list;
  for (const auto& [type, nodes] : unsupported) {
    list += fmt::format("\n  {} (node '{}'{})", type, nodes.front(),
                        nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : "");
  }
  if (!list.empty()) {
    fail(ErrorKind::model, "unsupported operators at opset {}; export the model without them:{}", model.opset, list);
  }
  if (model.opset == 0)
    fail(ErrorKind::model, "the file names no opset, so it may be cut short; download or export it again");
  if (model.opset < kOldestOpset) {
    fail(ErrorKind::model, "opset {} is too old; export or convert the model to opset {} or later", model.opset,
         kOldestOpset);
  }
}

ir::Graph lower(const onnx::Model& model, const Shapes& shapes) {
  ir::Graph graph;
  ir::Builder builder(graph);
  ops::Scope scope{.builder = builder, .opset = model.opset, .read = names_read(model)};

  for (const DeclaredPort& port : model.inputs) {
    const ir::ValueId input = builder.input(port.name, port.dtype, ops::checked_size(shapes.at(port.name)));
    scope.values[port.name] = stored_as(builder, input, is_real(port.dtype) ? DType::f32 : port.dtype);
  }
  for (const auto& [name, tensor] : model.weights) {
    if (scope.read.contains(name)) scope.values[name] = builder.constant(tensor);
  }

  for (const onnx::Node& source : model.nodes) {
    builder.begin_node({source.name, source.type});
    try {
      ops::Node node(source, scope);
      node.set_output(0, ops::operators().at(source.type)(node));
      node.check_all_was_understood();
    } catch (const Error& error) {
      fail(error.kind(), "{} '{}': {}", source.type, source.name, error.what());
    }
  }

  for (const DeclaredPort& port : model.outputs) {
    const ir::ValueId value = scope.values.at(port.name);
    const DType dtype = builder.dtype(value);
    if (dtype != port.dtype && !(is_real(dtype) && is_real(port.dtype))) {
      fail(ErrorKind::model, "output '{}' is declared as {} but computed as {}", port.name, name_of(port.dtype),
           name_of(dtype));
    }
    builder.output(port.name, stored_as(builder, value, port.dtype));
  }
  return graph;
}

}  // namespace foveal::importer
