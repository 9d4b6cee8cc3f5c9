#include <queue>
#include <set>
#include <unordered_map>

#include "import/onnx/model.h"

namespace foveal::importer::onnx {
namespace {

/// The node that writes each name, or none for inputs and weights.
using Writers = std::unordered_map<std::string, std::optional<size_t>>;

Writers writers_of(const std::vector<std::string>& inputs, const Weights& weights, const std::vector<Node>& nodes) {
  Writers writers(inputs.size() + weights.size() + nodes.size());
  const auto define = [&](const std::string& name, std::optional<size_t> node) {
    if (!writers.emplace(name, node).second) fail(ErrorKind::model, "the tensor '{}' is defined twice", name);
  };
  for (const auto& [name, tensor] : weights) define(name, std::nullopt);
  for (const std::string& name : inputs) define(name, std::nullopt);
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs) {
      if (!name.empty()) define(name, i);
    }
  }
  return writers;
}

using Undefined = std::function<void(const Node& reader, const std::string& name)>;

void sort_graph(std::vector<Node>& nodes, const Writers& writers, const Undefined& undefined);

/// Sorts the node's subgraphs, and notes what they read from outside.
void sort_subgraphs(Node& node) {
  std::set<std::string> captures;
  for (const Attribute& attribute : node.attributes) {
    const auto* held = std::get_if<std::shared_ptr<Subgraph>>(&attribute.value);
    if (held == nullptr) continue;
    Subgraph& graph = **held;
    const Writers writers = writers_of(graph.inputs, graph.weights, graph.nodes);
    sort_graph(graph.nodes, writers, [&](const Node&, const std::string& name) { captures.insert(name); });
    for (const std::string& name : graph.outputs) {
      if (!writers.contains(name)) captures.insert(name);
    }
  }
  node.captures.assign(captures.begin(), captures.end());
}

void sort_graph(std::vector<Node>& nodes, const Writers& writers, const Undefined& undefined) {
  const size_t count = nodes.size();
  std::vector<std::vector<size_t>> readers(count);
  std::vector<size_t> awaited(count);
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < count; ++i) {
    sort_subgraphs(nodes[i]);
    for (const auto* names : {&nodes[i].inputs, &nodes[i].captures}) {
      for (const std::string& name : *names) {
        if (name.empty()) continue;
        const auto writer = writers.find(name);
        if (writer == writers.end()) {
          undefined(nodes[i], name);
        } else if (const auto& other = writer->second) {
          readers[*other].push_back(i);
          ++awaited[i];
        }
      }
    }
    if (awaited[i] == 0) ready.push(i);
  }

  std::vector<Node> sorted;
  sorted.reserve(count);
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < count; ++i) {
    if (awaited[i] != 0) fail(ErrorKind::model, "{} '{}' depends on a cycle of nodes", nodes[i].type, nodes[i].name);
  }
  nodes = std::move(sorted);
}

}  // namespace

void sort_nodes(Model& model) {
  std::vector<std::string> inputs;
  for (const DeclaredPort& input : model.inputs) inputs.push_back(input.name);
  const Writers writers = writers_of(inputs, model.weights, model.nodes);
  for (const DeclaredPort& output : model.outputs) {
    if (!writers.contains(output.name)) fail(ErrorKind::model, "nothing computes the output '{}'", output.name);
  }
  sort_graph(model.nodes, writers, [](const Node& node, const std::string& name) {
    fail(ErrorKind::model, "{} '{}' reads '{}', which nothing defines", node.type, node.name, name);
  });
}

}  // namespace foveal::importer::onnx
