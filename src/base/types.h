#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// Element types. A `boolean` is one byte: 0 or 1 is written, and any but 0 is read as 1.
enum class DType : uint8_t { f32, f16, i64, i32, i8, u8, boolean };

size_t size_of(DType dtype);
std::string_view name_of(DType dtype);
constexpr bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f16; }

using Shape = std::vector<int64_t>;
/// Distances between neighbours along each axis, in elements.
using Strides = std::vector<int64_t>;

/// The number of elements. Throws a model error for a negative extent or a product above 2^40.
int64_t element_count(const Shape& shape);
Strides dense_strides(const Shape& shape);
/// "1x3x640x640", or "scalar".
std::string to_string(const Shape& shape);

/// Where a caller's bytes live.
enum class Memory : uint8_t { host, pinned, device };

/// A tensor in memory that the caller owns.
struct TensorView {
  void* data = nullptr;
  DType dtype = DType::f32;
  Shape shape;
  Memory memory = Memory::host;
  Strides strides;  ///< empty where it is dense and row-major
};

/// The name, type and shape of a model's input or output.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  Shape shape;
};

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

/// Makes one visitor for std::visit out of several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace foveal
