// The field numbers are those of caffe.proto.
#include "import/caffe/blobs.h"

#include <algorithm>
#include <bit>

#include "import/onnx/model.h"

namespace foveal::importer::caffe {
namespace {

using onnx::delimited;
using onnx::Reader;
using onnx::varint;

constexpr auto kDelimited = protozero::pbf_wire_type::length_delimited;

Shape shape_of_blob(Reader message) {
  Shape old(4);
  while (message.next()) {
    if (message.tag_and_type() == delimited(7)) {
      Shape shape;
      for (Reader extents = message.get_message(); extents.next();) {
        const bool is_extent = extents.tag_and_type() == varint(1) || extents.tag_and_type() == delimited(1);
        is_extent ? onnx::append(extents, shape) : extents.skip();
      }
      return shape;
    }
    if (message.tag() <= old.size() && message.tag_and_type() == varint(message.tag())) {
      old[message.tag() - 1] = message.get_int64();
    } else {
      message.skip();
    }
  }
  return old;
}

Tensor read_blob(Reader message) {
  const Shape shape = shape_of_blob(message);
  if (shape.size() > onnx::kMaxRank || std::ranges::any_of(shape, [](int64_t extent) { return extent < 1; })) {
    fail(ErrorKind::model, "its weights have no valid shape");
  }
  const int64_t count = element_count(shape);
  std::vector<float> values;
  std::vector<double> doubles;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(5): {
        static_assert(std::endian::native == std::endian::little);
        const protozero::data_view packed = message.get_view();
        const size_t added = packed.size() / sizeof(float);
        values.resize(values.size() + added);
        if (added > 0) std::memcpy(&values[values.size() - added], packed.data(), added * sizeof(float));
        break;
      }
      case onnx::fixed32(5): values.push_back(message.get_float()); break;
      case delimited(8):
      case onnx::fixed64(8): onnx::append(message, doubles); break;
      default: message.skip();
    }
  }
  for (const double value : doubles) values.push_back(static_cast<float>(value));
  if (std::ssize(values) != count) {
    fail(ErrorKind::model, "its weights of {} hold {} values in float32 or float64", to_string(shape), values.size());
  }
  return Tensor::of(DType::f32, shape, values);
}

}  // namespace

Blobs::Blobs(std::span<const std::byte> caffemodel) {
  for (Reader net = onnx::reader_of(caffemodel); net.next();) {
    const bool is_old = net.tag_and_type() == delimited(2);
    if (!is_old && net.tag_and_type() != delimited(100)) {
      net.skip();
      continue;
    }
    const Reader layer = net.get_message();
    std::vector<Reader> blobs;
    for (Reader fields = layer; fields.next(is_old ? 6 : 7, kDelimited);) blobs.push_back(fields.get_message());
    Reader name = layer;
    if (!blobs.empty() && name.next(is_old ? 4 : 1, kDelimited)) layers_[name.get_string()].push_back(std::move(blobs));
  }
}

std::vector<Tensor> Blobs::take(const std::string& layer) {
  auto& found = layers_[layer];
  std::vector<Tensor> tensors;
  if (found.empty()) return tensors;
  for (const Reader& blob : found.front()) tensors.push_back(read_blob(blob));
  found.pop_front();
  return tensors;
}

}  // namespace foveal::importer::caffe
