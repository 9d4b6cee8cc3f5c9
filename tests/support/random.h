#pragma once

#include <cstdint>
#include <initializer_list>

#include "base/tensor.h"

namespace foveal::test {

/// Seeded numbers that, unlike <random>'s distributions, are the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits();
  /// Both ends are included.
  int64_t integer(int64_t low, int64_t high);
  float real(float low, float high);
  bool one_in(int64_t count) { return integer(1, count) == 1; }
  int64_t pick(std::initializer_list<int64_t> choices);

  Tensor reals(Shape shape, float low, float high, DType dtype = DType::f32);
  /// Whole numbers, in a tensor of any type.
  Tensor integers(DType dtype, Shape shape, int64_t low, int64_t high);

 private:
  uint64_t state_;
};

}  // namespace foveal::test
