#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/types.h"

namespace foveal {

/// A dense row-major tensor on the host. Copies share the bytes, so write only to a tensor that you have just made.
class Tensor {
 public:
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DType dtype, Shape shape);

  template <class T>
  static Tensor of(DType dtype, Shape shape, const std::vector<T>& values) {
    Tensor tensor(dtype, std::move(shape));
    ensure(values.size() * sizeof(T) == tensor.byte_size(), "the values fill the tensor");
    if (!values.empty()) std::memcpy(tensor.data(), values.data(), tensor.byte_size());
    return tensor;
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  size_t byte_size() const { return static_cast<size_t>(size_) * size_of(dtype_); }
  std::byte* data() { return bytes_.get(); }
  const std::byte* data() const { return bytes_.get(); }

  template <class T>
  std::span<T> as() {
    ensure(sizeof(T) == size_of(dtype_), "a tensor is accessed as its own type");
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> as() const {
    ensure(sizeof(T) == size_of(dtype_), "a tensor is accessed as its own type");
    return {reinterpret_cast<const T*>(data()), static_cast<size_t>(size_)};
  }

  /// Single elements, converted from or to the tensor's type.
  float real_at(int64_t index) const;
  int64_t integer_at(int64_t index) const;
  void set_real(int64_t index, float value);
  void set_integer(int64_t index, int64_t value);

  /// The same bytes under another shape.
  Tensor reshaped(Shape shape) const;
  TensorView view() { return {data(), dtype_, shape_, Memory::host}; }

 private:
  DType dtype_ = DType::f32;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<std::byte> bytes_;
};

}  // namespace foveal
