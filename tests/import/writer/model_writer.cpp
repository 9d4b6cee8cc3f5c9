#include "import/writer/model_writer.h"

#include <protozero/pbf_writer.hpp>

namespace foveal::test {
namespace {

using protozero::pbf_writer;

int32_t element_type(DType dtype) {
  constexpr std::array kInOrderOfDType = {1, 10, 7, 6, 3, 2, 9};
  return kInOrderOfDType.at(static_cast<size_t>(dtype));
}

std::string message(const std::function<void(pbf_writer&)>& write) {
  std::string bytes;
  pbf_writer writer(bytes);
  write(writer);
  return bytes;
}

std::string field(uint32_t number, const std::string& contents) {
  return message([&](pbf_writer& writer) { writer.add_bytes(number, contents); });
}

std::string number_field(uint32_t number, int64_t value) {
  return message([&](pbf_writer& writer) { writer.add_int64(number, value); });
}

std::string entry(const std::string& key, const std::string& value) { return field(1, key) + field(2, value); }

std::string tensor_header(const std::string& name, DType dtype, const Shape& shape) {
  std::string bytes;
  for (const int64_t extent : shape) bytes += number_field(1, extent);
  return bytes + number_field(2, element_type(dtype)) + field(8, name);
}

std::string tensor_message(const std::string& name, const Tensor& tensor) {
  return tensor_header(name, tensor.dtype(), tensor.shape()) +
         field(9, {reinterpret_cast<const char*>(tensor.data()), tensor.byte_size()});
}

std::string attribute_message(const importer::onnx::Attribute& attribute) {
  return message([&](pbf_writer& writer) {
    writer.add_string(1, attribute.name);
    std::visit(Overloaded{
                   [](const auto&) { ensure(false, "a test writes an attribute of a kind that the writer has"); },
                   [&](float value) { writer.add_float(2, value); },
                   [&](int64_t value) { writer.add_int64(3, value); },
                   [&](const std::string& value) { writer.add_string(4, value); },
                   [&](const Tensor& value) { writer.add_message(5, tensor_message("", value)); },
                   [&](const std::vector<float>& values) { writer.add_packed_float(7, values.begin(), values.end()); },
                   [&](const Ints& values) { writer.add_packed_int64(8, values.begin(), values.end()); },
               },
               attribute.value);
  });
}

std::string port_message(const std::string& name, DType dtype, const std::string& shape_field) {
  return field(1, name) + field(2, field(1, number_field(1, element_type(dtype)) + shape_field));
}

}  // namespace

ModelWriter& ModelWriter::input(const std::string& name, const Shape& shape, DType dtype) {
  std::string extents;
  for (const int64_t extent : shape) {
    extents += field(1, extent == importer::kDynamic ? field(2, "open") : number_field(1, extent));
  }
  graph_ += field(11, port_message(name, dtype, field(2, extents)));
  return *this;
}

ModelWriter& ModelWriter::output(const std::string& name, DType dtype) {
  graph_ += field(12, port_message(name, dtype, ""));
  return *this;
}

ModelWriter& ModelWriter::weight(const std::string& name, const Tensor& tensor) {
  graph_ += field(5, tensor_message(name, tensor));
  return *this;
}

ModelWriter& ModelWriter::external_weight(const std::string& name, const Shape& shape, const std::string& location,
                                          const std::string& offset) {
  graph_ += field(5, tensor_header(name, DType::f32, shape) + field(13, entry("location", location)) +
                         field(13, entry("offset", offset)) + number_field(14, 1));
  return *this;
}

ModelWriter& ModelWriter::node(const std::string& type, const Names& inputs, const Names& outputs,
                               const Attributes& attributes) {
  std::string bytes = field(3, outputs.front() + "/node") + field(4, type);
  for (const std::string& name : inputs) bytes += field(1, name);
  for (const std::string& name : outputs) bytes += field(2, name);
  for (const auto& attribute : attributes) bytes += field(5, attribute_message(attribute));
  graph_ += field(1, bytes);
  return *this;
}

ModelWriter& ModelWriter::metadata(const std::string& key, const std::string& value) {
  metadata_ += field(14, entry(key, value));
  return *this;
}

std::string ModelWriter::bytes() const {
  return number_field(1, 8) + field(7, graph_) + field(8, number_field(2, opset_)) + metadata_;
}

importer::ModelFile ModelWriter::file() const { return parse(bytes()); }

importer::ModelFile parse(std::string_view bytes) {
  return importer::ModelFile::parse(std::as_bytes(std::span(bytes)), "test.onnx");
}

Tensor reals(Shape shape, const std::vector<float>& values) { return Tensor::of(DType::f32, std::move(shape), values); }

Tensor integers(Shape shape, const Ints& values, DType dtype) {
  Tensor tensor(dtype, std::move(shape));
  ensure(tensor.size() == std::ssize(values), "the values fill the tensor");
  for (int64_t i = 0; const int64_t value : values) tensor.set_integer(i++, value);
  return tensor;
}

Tensor list(const Ints& values) { return integers({std::ssize(values)}, values); }

Tensor counting(Shape shape) {
  Tensor tensor(DType::f32, std::move(shape));
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, i);
  return tensor;
}

}  // namespace foveal::test
