#include "colours.h"

#include <protozero/pbf_writer.hpp>

namespace foveal::test {
namespace {

// The field numbers are those of onnx.proto.
using Message = protozero::pbf_writer;

template <class T>
void add_weights(Message& graph, const char* name, const Shape& shape, const std::vector<T>& values) {
  Message tensor(graph, 5);
  for (const int64_t extent : shape) tensor.add_int64(1, extent);
  tensor.add_int32(2, std::is_same_v<T, float> ? 1 : 7);
  tensor.add_string(8, name);
  tensor.add_bytes(9, reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

void add_node(Message& graph, const std::string& type, const std::vector<std::string>& inputs, const char* output) {
  Message node(graph, 1);
  for (const std::string& input : inputs) node.add_string(1, input);
  node.add_string(2, output);
  node.add_string(4, type);
  if (type != "Conv") return;
  Message strides(node, 5);
  strides.add_string(1, "strides");
  strides.add_int64(8, 8);
  strides.add_int64(8, 8);
  strides.add_int32(20, 7);
}

void add_port(Message& graph, protozero::pbf_tag_type field, const char* name, const Shape& after_batch) {
  Message port(graph, field);
  port.add_string(1, name);
  Message type(port, 2);
  Message tensor(type, 1);
  tensor.add_int32(1, 1);
  Message shape(tensor, 2);
  Message(shape, 1).add_string(2, "batch");
  for (const int64_t extent : after_batch) Message(shape, 1).add_int64(1, extent);
}

void add_graph(Message& model, const std::string& task) {
  constexpr size_t kCells = 64;
  std::vector<float> weights(kCells * 4 * 3, 0);
  for (int score = 0; score < 3; ++score) {
    for (int channel = 0; channel < 3; ++channel)
      weights.insert(weights.end(), 64, (score == channel ? 1.0F : -1.0F) / 64);
  }
  std::vector<float> boxes(7 * kCells, 0);
  for (size_t cell = 0; cell < kCells; ++cell) {
    const size_t row = cell / 8;
    boxes[cell] = static_cast<float>(cell % 8 * 8 + 4);
    boxes[kCells + cell] = static_cast<float>(row * 8 + 4);
    boxes[2 * kCells + cell] = boxes[3 * kCells + cell] = 8;
    if (task != "detect") boxes[6 * kCells + cell] = 1;
  }
  Message graph(model, 7);
  add_node(graph, "Conv", {"input", "weights"}, "cells");
  add_node(graph, "Relu", {"cells"}, "scores");
  add_node(graph, "Reshape", {"scores", "rows"}, "flat");
  add_node(graph, "Add", {"flat", "boxes"}, "output");
  add_weights(graph, "weights", {7, 3, 8, 8}, weights);
  add_weights(graph, "boxes", {1, 7, 64}, boxes);
  add_weights(graph, "rows", {3}, Shape{0, 7, 64});
  add_port(graph, 11, "input", {3, kSide, kSide});
  add_port(graph, 12, "output", {7, 64});
  if (task != "segment") return;
  add_node(graph, "Conv", {"input", "ones"}, "prototypes");
  add_weights(graph, "ones", {1, 3, 8, 8}, std::vector<float>(3 * kCells, 1));
  add_port(graph, 12, "prototypes", {1, 8, 8});
}

void add_metadata(Message& model, const char* key, const char* value) {
  Message entry(model, 14);
  entry.add_string(1, key);
  entry.add_string(2, value);
}

}  // namespace

std::string colour_model(const std::string& task) {
  std::string bytes;
  Message model(bytes);
  model.add_int64(1, 8);
  Message(model, 8).add_int64(2, 17);
  add_graph(model, task);
  add_metadata(model, "task", task.c_str());
  add_metadata(model, "kpt_shape", "[1, 2]");
  add_metadata(model, "names",
               task == "detect" ? "['red', 'green', 'blue']" : (task == "pose" ? "['red']" : "['red', 'green']"));
  return bytes;
}

const std::string& colour_model() {
  static const std::string kBytes = colour_model("detect");
  return kBytes;
}

const std::string& tint_model() {
  static const std::string kBytes = [] {
    std::string bytes;
    Message model(bytes);
    Message(model, 8).add_int64(2, 17);
    Message graph(model, 7);
    add_node(graph, "GlobalAveragePool", {"input"}, "output");
    add_port(graph, 11, "input", {3, kSide, kSide});
    add_port(graph, 12, "output", {3, 1, 1});
    graph.commit();
    return bytes;
  }();
  return kBytes;
}

std::vector<uint8_t> painted(int column, int channel) {
  std::vector<uint8_t> rgb(size_t{kSide} * kSide * 3);
  for (int y = 0; y < 8; ++y) {
    for (int x = column * 8; x < column * 8 + 8; ++x) rgb[(y * kSide + x) * 3 + channel] = 255;
  }
  return rgb;
}

std::vector<float> painted_tensor(int column, int channel) {
  const std::vector<uint8_t> rgb = painted(column, channel);
  std::vector<float> planes(rgb.size());
  for (size_t i = 0; i < rgb.size(); ++i) planes[i % 3 * kSide * kSide + i / 3] = rgb[i] != 0 ? 1 : 0;
  return planes;
}

std::string summary(const std::vector<Detection>& detections) {
  std::string text;
  for (const Detection& found : detections) {
    text += (text.empty() ? "" : " ") + found.label + "@" + std::to_string(static_cast<int>(found.box[0]));
  }
  return text;
}

}  // namespace foveal::test
