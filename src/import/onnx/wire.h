// Protobuf fields, matched by number and wire type together so that a damaged file cannot be misread.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <span>
#include <vector>

namespace foveal::importer::onnx {

using Reader = protozero::pbf_reader;

constexpr uint32_t varint(uint32_t field) { return protozero::tag_and_type(field, protozero::pbf_wire_type::varint); }
constexpr uint32_t fixed32(uint32_t field) { return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32); }
constexpr uint32_t fixed64(uint32_t field) { return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64); }
/// A string, a message, or packed numbers.
constexpr uint32_t delimited(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

inline Reader reader_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A writer may pack a repeated field or not.
inline void append(Reader& field, std::vector<int64_t>& values) {
  if (field.wire_type() == protozero::pbf_wire_type::varint) return values.push_back(field.get_int64());
  for (const int64_t value : field.get_packed_int64()) values.push_back(value);
}

inline void append(Reader& field, std::vector<float>& values) {
  if (field.wire_type() == protozero::pbf_wire_type::fixed32) return values.push_back(field.get_float());
  for (const float value : field.get_packed_float()) values.push_back(value);
}

inline void append(Reader& field, std::vector<double>& values) {
  if (field.wire_type() == protozero::pbf_wire_type::fixed64) return values.push_back(field.get_double());
  for (const double value : field.get_packed_double()) values.push_back(value);
}

}  // namespace foveal::importer::onnx
