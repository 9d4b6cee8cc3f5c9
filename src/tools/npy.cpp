#include "tools/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "base/files.h"

namespace foveal::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
/// In DType's order.
constexpr std::array<std::string_view, 7> kTypeCodes = {"<f4", "<f2", "<i8", "<i4", "|i1", "|u1", "|b1"};

[[noreturn]] void damaged() { fail(ErrorKind::source, "its header is damaged"); }

/// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t first = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const size_t last = first == std::string_view::npos ? first : header.find(close, first + 1);
  if (last == std::string_view::npos) damaged();
  return header.substr(first + 1, last - first - 1);
}

DType parse_type(std::string_view code) {
  const auto* const found = std::ranges::find(kTypeCodes, code);
  if (found != kTypeCodes.end()) return static_cast<DType>(found - kTypeCodes.begin());
  fail(ErrorKind::source, "its type {} is not supported; convert it with astype to the input's, such as float32",
       code == "<f8" ? "float64" : code);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (size_t at = 0; (at = text.find_first_not_of(", ", at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) damaged();
    at = static_cast<size_t>(end - text.data());
  }
  return shape;
}

/// NumPy saves a transposed array with its first axis fastest.
void copy_from_column_major(const char* from, Tensor& tensor) {
  const Strides strides = dense_strides(tensor.shape());
  const auto width = static_cast<int64_t>(size_of(tensor.dtype()));
  for (int64_t stored = 0; stored < tensor.size(); ++stored) {
    int64_t place = 0;
    int64_t rest = stored;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      place += rest % tensor.shape()[axis] * strides[axis];
      rest /= tensor.shape()[axis];
    }
    std::memcpy(tensor.data() + place * width, from + stored * width, static_cast<size_t>(width));
  }
}

Tensor parse(std::string_view file) {
  if (!file.starts_with(kMagic) || file.size() < 12)
    fail(ErrorKind::source, "not a .npy file; write it with numpy.save");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;  // by the format's major version
  uint32_t length = 0;
  std::memcpy(&length, file.data() + 8, length_bytes);
  file.remove_prefix(8 + length_bytes);
  if (length > file.size()) damaged();
  const std::string_view header = file.substr(0, length);
  const std::string_view data = file.substr(length);

  const DType dtype = parse_type(field(header, "'descr'", '\'', '\''));
  const Shape shape = parse_shape(field(header, "'shape'", '(', ')'));
  const size_t bytes = static_cast<size_t>(element_count(shape)) * size_of(dtype);
  if (data.size() < bytes) fail(ErrorKind::source, "it is truncated: {} of {} bytes of data", data.size(), bytes);
  Tensor tensor(dtype, shape);
  if (header.find("True") != std::string_view::npos) {
    copy_from_column_major(data.data(), tensor);
  } else {
    std::memcpy(tensor.data(), data.data(), bytes);
  }
  return tensor;
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
  const SharedBytes file = map_file(path, ErrorKind::source);
  try {
    return parse(text_of(file.bytes));
  } catch (const Error& error) {
    fail(ErrorKind::source, "{}: {}", to_utf8(path), error.what());
  }
}

void write_npy(const Tensor& tensor, const std::filesystem::path& path) {
  std::string extents;
  for (const int64_t extent : tensor.shape()) extents += fmt::format("{}, ", extent);
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                   kTypeCodes.at(static_cast<size_t>(tensor.dtype())), extents);
  // The data starts at a multiple of 64 bytes, after a newline.
  constexpr int64_t kPrelude = 10;
  header.resize(static_cast<size_t>(round_up(kPrelude + std::ssize(header) + 1, 64) - kPrelude), ' ');
  header.back() = '\n';

  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  file += text_of({tensor.data(), tensor.byte_size()});
  replace_file(path, bytes_of(file));
}

}  // namespace foveal::tools
