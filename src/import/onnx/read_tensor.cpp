#include "import/onnx/read_tensor.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/half.h"
#include "base/large_pages.h"
#include "import/foreign_files.h"
#include "import/onnx/element_type.h"
#include "ir/budget.h"

namespace foveal::importer::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "raw tensor data is little-endian");

struct Fields {
  std::string name;
  ElementType type{};
  Shape shape;
  std::optional<std::span<const std::byte>> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;  ///< also holds the bits of 16-bit reals
  Metadata external;
  bool is_external = false;
};

Fields read_fields(Reader message) {
  Fields fields;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(1):
      case delimited(1): append(message, fields.shape); break;
      case varint(2): fields.type = ElementType{message.get_int64()}; break;
      case fixed32(4):
      case delimited(4): append(message, fields.floats); break;
      case varint(5):
      case delimited(5):
      case varint(7):
      case delimited(7): append(message, fields.integers); break;
      case delimited(8): fields.name = message.get_string(); break;
      case delimited(9): {
        const auto view = message.get_view();
        fields.raw = std::as_bytes(std::span(view.data(), view.size()));
        break;
      }
      case fixed64(10):
      case delimited(10): append(message, fields.doubles); break;
      case delimited(13): fields.external.insert(read_entry(message.get_message())); break;
      case varint(14): fields.is_external = message.get_int64() == 1; break;
      default: message.skip();
    }
  }
  return fields;
}

size_t stored_size(ElementType type) {
  if (type == ElementType::f64) return sizeof(double);
  return type == ElementType::f16 || type == ElementType::bf16 ? sizeof(uint16_t) : size_of(working_type(type));
}

float widen(ElementType type, uint16_t bits) {
  return type == ElementType::f16 ? half_to_float(bits) : std::bit_cast<float>(uint32_t{bits} << 16);
}

template <class T>
T unaligned_at(std::span<const std::byte> bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

size_t external_number(const Fields& fields, const char* key, size_t absent) {
  const auto entry = fields.external.find(key);
  if (entry == fields.external.end()) return absent;
  const std::string& text = entry->second;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorKind::model, "its external {} '{}' is not a number of bytes", key, text);
  }
  return number;
}

std::span<const std::byte> external_bytes(const Fields& fields, size_t needed, const DataSource& data) {
  const auto location = fields.external.find("location");
  if (location == fields.external.end()) fail(ErrorKind::model, "its data is external, but no file is named");
  const auto file = data(location->second);
  const size_t offset = external_number(fields, "offset", 0);
  const size_t length = external_number(fields, "length", needed);
  if (offset > file.size() || length > file.size() - offset) {
    if (const auto download = failed_download(file)) {
      fail(ErrorKind::model, "the data file '{}' is {}", location->second, *download);
    }
    fail(ErrorKind::model, "the data file '{}' has {} bytes, too few for {} at offset {}; copy or export it again",
         location->second, file.size(), length, offset);
  }
  ir::Budget::spend({.bytes = static_cast<double>(length)});
  return file.subspan(offset, length);
}

Tensor from_bytes(const Fields& fields, std::span<const std::byte> bytes) {
  Tensor tensor(working_type(fields.type), fields.shape);
  prepare_pages(tensor.data(), tensor.byte_size());
  if (fields.type == ElementType::f64) {
    size_t i = 0;
    for (float& value : tensor.as<float>()) value = static_cast<float>(unaligned_at<double>(bytes, i++));
  } else if (fields.type == ElementType::f16 || fields.type == ElementType::bf16) {
    size_t i = 0;
    for (float& value : tensor.as<float>()) value = widen(fields.type, unaligned_at<uint16_t>(bytes, i++));
  } else {
    std::copy_n(bytes.data(), bytes.size(), tensor.data());  // GCC 12 makes ranges::copy go byte by byte
  }
  return tensor;
}

template <class T, class Store>
Tensor from_list(const Fields& fields, const std::vector<T>& values, Store store) {
  if (std::ssize(values) != element_count(fields.shape)) {
    fail(ErrorKind::model, "it has {} values, but its shape is {}", values.size(), to_string(fields.shape));
  }
  Tensor tensor(working_type(fields.type), fields.shape);
  int64_t i = 0;
  for (const T value : values) store(tensor, i++, value);
  return tensor;
}

Tensor from_typed_field(const Fields& fields) {
  const auto store_real = [](Tensor& to, int64_t i, auto value) { to.set_real(i, static_cast<float>(value)); };
  switch (fields.type) {
    case ElementType::f32: return from_list(fields, fields.floats, store_real);
    case ElementType::f64: return from_list(fields, fields.doubles, store_real);
    case ElementType::f16:
    case ElementType::bf16:
      return from_list(fields, fields.integers, [&](Tensor& to, int64_t i, int64_t bits) {
        to.set_real(i, widen(fields.type, static_cast<uint16_t>(bits)));
      });
    default:
      return from_list(fields, fields.integers, [](Tensor& to, int64_t i, int64_t value) { to.set_integer(i, value); });
  }
}

// Sizes are checked against the data that is really there before anything is allocated.
Tensor decode(const Fields& fields, const DataSource& data) {
  if (fields.shape.size() > kMaxRank) fail(ErrorKind::model, "it has more than {} axes", kMaxRank);
  const size_t needed = static_cast<size_t>(element_count(fields.shape)) * stored_size(fields.type);
  const auto bytes = fields.is_external ? external_bytes(fields, needed, data) : fields.raw;
  if (bytes && bytes->size() != needed) {
    fail(ErrorKind::model, "it has {} bytes, but {} {} needs {}", bytes->size(), name_of(fields.type),
         to_string(fields.shape), needed);
  }
  // An empty tensor's other extents are as bounded as a full one's.
  Shape extents = fields.shape;
  std::erase(extents, 0);
  if (element_count(extents) > INT32_MAX)
    fail(ErrorKind::model, "a tensor of {} has more than 2^31 elements", to_string(fields.shape));
  Tensor tensor = bytes ? from_bytes(fields, *bytes) : from_typed_field(fields);
  if (tensor.dtype() == DType::boolean) {
    for (uint8_t& truth : tensor.as<uint8_t>()) truth = truth != 0 ? 1 : 0;
  }
  return tensor;
}

}  // namespace

NamedTensor read_tensor(Reader message, const DataSource& data) {
  const Fields fields = read_fields(message);
  try {
    return {fields.name, decode(fields, data)};
  } catch (const Error& error) {
    fail(error.kind(), "tensor '{}': {}", fields.name, error.what());
  }
}

std::pair<std::string, std::string> read_entry(Reader message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): entry.first = message.get_string(); break;
      case delimited(2): entry.second = message.get_string(); break;
      default: message.skip();
    }
  }
  return entry;
}

}  // namespace foveal::importer::onnx
