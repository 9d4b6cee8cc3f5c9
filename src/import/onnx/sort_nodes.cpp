#include <queue>
#include <unordered_map>

#include "import/onnx/model.h"

namespace foveal::importer::onnx {
namespace {

/// The node that writes each name, or none for inputs and weights.
using Writers = std::unordered_map<std::string_view, std::optional<size_t>>;

Writers writers_of(const Model& model) {
  Writers writers;
  const auto define = [&](const std::string& name, std::optional<size_t> node) {
    if (!writers.emplace(name, node).second) fail(ErrorKind::model, "the tensor '{}' is defined twice", name);
  };
  for (const auto& [name, tensor] : model.weights) define(name, std::nullopt);
  for (const DeclaredPort& input : model.inputs) define(input.name, std::nullopt);
  for (size_t i = 0; i < model.nodes.size(); ++i) {
    for (const std::string& name : model.nodes[i].outputs) {
      if (!name.empty()) define(name, i);
    }
  }
  return writers;
}

}  // namespace

void sort_nodes(Model& model) {
  const Writers writers = writers_of(model);
  for (const DeclaredPort& output : model.outputs) {
    if (!writers.contains(output.name)) fail(ErrorKind::model, "nothing computes the output '{}'", output.name);
  }

  const size_t count = model.nodes.size();
  std::vector<std::vector<size_t>> readers(count);
  std::vector<size_t> awaited(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < count; ++i) {
    const Node& node = model.nodes[i];
    for (const std::string& name : node.inputs) {
      if (name.empty()) continue;
      const auto writer = writers.find(name);
      if (writer == writers.end()) {
        fail(ErrorKind::model, "{} '{}' reads '{}', which nothing defines", node.type, node.name, name);
      }
      if (const auto& other = writer->second) {
        readers[*other].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }

  std::vector<Node> sorted;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(model.nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const Node& node = model.nodes[i];
    if (awaited[i] != 0) fail(ErrorKind::model, "{} '{}' depends on a cycle of nodes", node.type, node.name);
  }
  model.nodes = std::move(sorted);
}

}  // namespace foveal::importer::onnx
