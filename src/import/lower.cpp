#include "import/lower.h"

#include "import/budgets.h"
#include "import/ops/operators.h"

namespace foveal::importer {
namespace {

constexpr int64_t kOldestOpset = 7;

/// Converts between FP16 at a port and FP32 inside.
ir::ValueId stored_as(ir::Builder& builder, ir::ValueId value, DType dtype) {
  if (builder.dtype(value) == dtype) return value;
  return builder.map(dtype, builder.shape(value), [&](const ir::Index& at) { return builder.load(value, at); });
}

}  // namespace

void check_support(const onnx::Model& model) {
  std::map<std::string_view, std::vector<std::string_view>> unsupported;
  for (const onnx::Node& node : model.nodes) {
    if (ops::find_operator(node.type) == nullptr) unsupported[node.type].push_back(node.name);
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
    const std::string first =
        model.nodes.empty() ? "" : fmt::format("{} '{}': ", model.nodes[0].type, model.nodes[0].name);
    fail(ErrorKind::model, "{}opset {} is too old; export or convert the model to opset {} or later", first,
         model.opset, kOldestOpset);
  }
}

ir::Graph lower(const onnx::Model& model, const Shapes& shapes, const Values& values) {
  const ir::Budget budget(lowering_budget(model));
  ir::Graph graph;
  graph.origins.reserve(model.nodes.size());
  ir::Builder builder(graph);
  ops::Shared shared{builder, model.opset};
  ops::Scope scope{shared};
  for (const DeclaredPort& port : model.outputs) scope.read.insert(port.name);

  for (const DeclaredPort& port : model.inputs) {
    const ir::ValueId input = builder.input(port.name, port.dtype, ops::checked_size(shapes.at(port.name)));
    ir::ValueId value = input;
    if (const auto fixed = values.find(port.name); fixed != values.end()) {
      value = builder.constant(fixed->second);
    } else if (element_count(builder.shape(input)) == 0) {
      value = builder.constant(Tensor(port.dtype, builder.shape(input)));
    }
    scope.values[port.name] = stored_as(builder, value, is_real(port.dtype) ? DType::f32 : port.dtype);
  }
  ops::lower_nodes(model.nodes, model.weights, scope);

  for (const DeclaredPort& port : model.outputs) {
    const ir::ValueId value = scope.at(port.name);
    if (ops::is_sequence(value)) fail(ErrorKind::model, "output '{}' is computed as a sequence", port.name);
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
