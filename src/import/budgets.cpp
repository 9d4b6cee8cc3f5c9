#include "import/budgets.h"

#include <set>
#include <unordered_set>

#include "import/onnx/walk.h"

namespace foveal::importer {
namespace {

void spend_on_bytes(size_t bytes) { ir::Budget::spend({.bytes = static_cast<double>(bytes)}); }

/// A function's tensors are shared by all its calls, and count once.
double count_weights(const onnx::Model& model) {
  std::unordered_set<const std::byte*> seen;
  double count = 0;
  const auto add = [&](const Tensor& tensor) {
    if (seen.insert(tensor.data()).second) count += static_cast<double>(tensor.size());
  };
  for (const auto& [name, tensor] : model.weights) add(tensor);
  onnx::for_each_node(model.nodes, [&](const onnx::Node& node) {
    for (const onnx::Attribute& attribute : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) add(*tensor);
    }
    for (const onnx::Subgraph* graph : onnx::subgraphs_of(node)) {
      for (const auto& [name, tensor] : graph->weights) add(tensor);
    }
  });
  return count;
}

}  // namespace

onnx::Model read_onnx(std::span<const std::byte> bytes, const onnx::DataSource& data, ir::Budget& budget) {
  std::set<const std::byte*> files;
  return onnx::read_model(bytes, [&](const std::string& location) {
    const auto file = data(location);
    if (files.insert(file.data()).second) budget.allow({.bytes = 2 * static_cast<double>(file.size())});
    return file;
  });
}

ir::Cost lowering_budget(const onnx::Model& model) {
  // A weight may be quantised, dequantised, transposed and padded, and each step is kept until the graph is pruned.
  const double weights = count_weights(model);
  const auto nodes = static_cast<double>(model.listed.size());
  return {.bytes = (1 << 29) + 64 * weights + (1 << 13) * nodes, .work = (1 << 29) + 512 * weights + (1 << 15) * nodes};
}

void spend_on_name(std::string_view name) { spend_on_bytes(sizeof(std::string) + name.size()); }

void spend_on(const std::vector<std::string>& names) {
  for (const std::string& name : names) spend_on_name(name);
}

void spend_on_value(const onnx::Attribute::Value& value) {
  std::visit(Overloaded{
                 [](const std::string& text) { spend_on_name(text); },
                 [](const std::vector<std::string>& texts) { spend_on(texts); },
                 [](const std::vector<int64_t>& list) { spend_on_bytes(std::span(list).size_bytes()); },
                 [](const std::vector<float>& list) { spend_on_bytes(std::span(list).size_bytes()); },
                 [](const auto&) {},
             },
             value);
}

void spend_on(const std::vector<onnx::Attribute>& attributes) {
  for (const onnx::Attribute& attribute : attributes) {
    spend_on_bytes(sizeof attribute + attribute.name.size());
    spend_on_value(attribute.value);
  }
}

void spend_on(const onnx::Node& node) {
  spend_on_bytes(sizeof node + node.name.size() + node.type.size());
  for (const auto* names : {&node.inputs, &node.outputs, &node.captures}) spend_on(*names);
  spend_on(node.attributes);
}

}  // namespace foveal::importer
