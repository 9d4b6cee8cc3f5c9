// The field numbers are those of onnx.proto.
#include <algorithm>

#include "import/onnx/element_type.h"
#include "import/onnx/model.h"
#include "import/onnx/read_tensor.h"

namespace foveal::importer::onnx {
namespace {

bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::optional<Reader> child(Reader message, uint32_t field) {
  if (!message.next(field, protozero::pbf_wire_type::length_delimited)) return std::nullopt;
  return message.get_message();
}

std::string text_field(Reader message, uint32_t field) {
  return message.next(field, protozero::pbf_wire_type::length_delimited) ? message.get_string() : std::string();
}

int64_t integer_field(Reader message, uint32_t field, int64_t absent) {
  return message.next(field, protozero::pbf_wire_type::varint) ? message.get_int64() : absent;
}

/// A writer may leave out a value that is zero or empty, so the attribute's type gives the starting point.
Attribute::Value default_value(int64_t type) {
  switch (type) {
    case 1: return 0.0F;
    case 2: return int64_t{0};
    case 3: return std::string();
    case 6: return std::vector<float>();
    case 7: return std::vector<int64_t>();
    default: return {};
  }
}

template <class T>
std::vector<T>& list_in(Attribute::Value& value) {
  if (auto* list = std::get_if<std::vector<T>>(&value)) return *list;
  return value.emplace<std::vector<T>>();
}

Attribute read_attribute(Reader message, const DataSource& data) {
  Attribute attribute{.value = default_value(integer_field(message, 20, 0))};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): attribute.name = message.get_string(); break;
      case fixed32(2): attribute.value = message.get_float(); break;
      case varint(3): attribute.value = message.get_int64(); break;
      case delimited(4): attribute.value = message.get_string(); break;
      case delimited(5): attribute.value = read_tensor(message.get_message(), data).tensor; break;
      case fixed32(7):
      case delimited(7): append(message, list_in<float>(attribute.value)); break;
      case varint(8):
      case delimited(8): append(message, list_in<int64_t>(attribute.value)); break;
      default: message.skip();
    }
  }
  return attribute;
}

Node read_node(Reader message, const DataSource& data) {
  Node node;
  std::string domain;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): node.inputs.push_back(message.get_string()); break;
      case delimited(2): node.outputs.push_back(message.get_string()); break;
      case delimited(3): node.name = message.get_string(); break;
      case delimited(4): node.type = message.get_string(); break;
      case delimited(5): node.attributes.push_back(read_attribute(message.get_message(), data)); break;
      case delimited(7): domain = message.get_string(); break;
      default: message.skip();
    }
  }
  if (!is_own_domain(domain)) node.type = domain + "." + node.type;
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
  return node;
}

Shape read_shape(Reader message) {
  Shape shape;
  while (message.next(1, protozero::pbf_wire_type::length_delimited)) {
    // Some exporters write a dynamic extent as a negative number instead of a name.
    shape.push_back(std::max(integer_field(message.get_message(), 1, kDynamic), kDynamic));
  }
  return shape;
}

DeclaredPort read_port(Reader message, const char* role) {
  DeclaredPort port{.name = text_field(message, 1)};
  const auto type = child(message, 2);
  const auto tensor = type ? child(*type, 1) : std::nullopt;
  if (!tensor) fail(ErrorKind::model, "{} '{}' is not declared as a tensor", role, port.name);
  const ElementType element{integer_field(*tensor, 1, 0)};
  const auto dtype = exact_type(element);
  if (!dtype) fail(ErrorKind::model, "{} '{}' has the unsupported type {}", role, port.name, name_of(element));
  port.dtype = *dtype;
  if (const auto shape = child(*tensor, 2)) port.shape = read_shape(*shape);
  return port;
}

void read_graph(Reader message, const DataSource& data, Model& model) {
  std::vector<Reader> inputs;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): model.nodes.push_back(read_node(message.get_message(), data)); break;
      case delimited(5): {
        auto [name, tensor] = read_tensor(message.get_message(), data);
        model.weights.insert_or_assign(std::move(name), std::move(tensor));
        break;
      }
      case delimited(11): inputs.push_back(message.get_message()); break;
      case delimited(12): model.outputs.push_back(read_port(message.get_message(), "output")); break;
      case delimited(15): fail(ErrorKind::model, "sparse weights are not supported; export them as dense tensors");
      default: message.skip();
    }
  }
  for (const Reader& input : inputs) {
    if (!model.weights.contains(text_field(input, 1))) model.inputs.push_back(read_port(input, "input"));
  }
}

/// Names the files that people most often mistake for a model.
[[noreturn]] void refuse(std::span<const std::byte> bytes, bool ended_early) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.empty()) fail(ErrorKind::model, "the file is empty; download or export it again");
  if (text.starts_with("PK\x03\x04")) {
    fail(ErrorKind::model, "not an ONNX model but a zip archive, such as a PyTorch checkpoint; export it to ONNX");
  }
  if (text.starts_with("version https://git-lfs")) {
    fail(ErrorKind::model, "not an ONNX model but a Git LFS pointer; fetch the model with `git lfs pull`");
  }
  if (text.starts_with('<')) fail(ErrorKind::model, "not an ONNX model but a web page; download the raw file");
  // Writers put ir_version first.
  if (text.front() == static_cast<char>(varint(1))) {
    fail(ErrorKind::model, "the file is {}; download or export it again", ended_early ? "cut short" : "damaged");
  }
  fail(ErrorKind::model, "not an ONNX model; export the network to ONNX");
}

}  // namespace

Model read_model(std::span<const std::byte> bytes, const DataSource& data) {
  Model model;
  try {
    std::optional<Reader> graph;
    for (Reader message = reader_of(bytes); message.next();) {
      switch (message.tag_and_type()) {
        case delimited(2): model.metadata.emplace("producer_name", message.get_string()); break;
        case delimited(7): graph = message.get_message(); break;
        case delimited(8): {
          const Reader opset = message.get_message();
          if (is_own_domain(text_field(opset, 1))) model.opset = integer_field(opset, 2, 0);
          break;
        }
        case delimited(14): model.metadata.insert(read_entry(message.get_message())); break;
        default: message.skip();
      }
    }
    if (!graph) refuse(bytes, true);
    read_graph(*graph, data, model);
  } catch (const protozero::end_of_buffer_exception&) {
    refuse(bytes, true);
  } catch (const protozero::exception&) {
    refuse(bytes, false);
  }
  if (model.outputs.empty()) fail(ErrorKind::model, "the model has no outputs");
  return model;
}

}  // namespace foveal::importer::onnx
