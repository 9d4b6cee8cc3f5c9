#include "base/tensor.h"

#include <cstdlib>
#include <new>

#include "base/half.h"

namespace foveal {
namespace {

template <class T>
T read(const std::byte* data, int64_t index) {
  return reinterpret_cast<const T*>(data)[index];
}

template <class T, class Value>
void write(std::byte* data, int64_t index, Value value) {
  reinterpret_cast<T*>(data)[index] = static_cast<T>(value);
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)) {
  // calloc leaves large blocks untouched until they are written.
  bytes_.reset(static_cast<std::byte*>(std::calloc(byte_size() + 1, 1)), [](std::byte* bytes) { std::free(bytes); });
  if (!bytes_) throw std::bad_alloc();
}

float Tensor::real_at(int64_t index) const {
  if (dtype_ == DType::f32) return read<float>(data(), index);
  if (dtype_ == DType::f16) return half_to_float(read<uint16_t>(data(), index));
  return static_cast<float>(integer_at(index));
}

int64_t Tensor::integer_at(int64_t index) const {
  switch (dtype_) {
    case DType::i64: return read<int64_t>(data(), index);
    case DType::i32: return read<int32_t>(data(), index);
    case DType::i8: return read<int8_t>(data(), index);
    case DType::u8: return read<uint8_t>(data(), index);
    case DType::boolean: return read<uint8_t>(data(), index) != 0 ? 1 : 0;
    default: fail(ErrorKind::model, "expected a tensor of integers, got {}", name_of(dtype_));
  }
}

void Tensor::set_real(int64_t index, float value) {
  ensure(is_real(dtype_), "a real is stored in a real tensor");
  if (dtype_ == DType::f32) return write<float>(data(), index, value);
  write<uint16_t>(data(), index, float_to_half(value));
}

void Tensor::set_integer(int64_t index, int64_t value) {
  switch (dtype_) {
    case DType::i64: return write<int64_t>(data(), index, value);
    case DType::i32: return write<int32_t>(data(), index, value);
    case DType::i8:
    case DType::u8:
    case DType::boolean: return write<uint8_t>(data(), index, value);
    default: return set_real(index, static_cast<float>(value));
  }
}

Tensor Tensor::reshaped(Shape shape) const {
  ensure(element_count(shape) == size_, "a reshape keeps the number of elements");
  Tensor tensor = *this;
  tensor.shape_ = std::move(shape);
  return tensor;
}

}  // namespace foveal
