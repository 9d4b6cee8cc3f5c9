// What the parts of the evaluator share.
#pragma once

#include <algorithm>

#include "ir/interpreter.h"

namespace foveal::ir {

using Position = std::vector<int64_t>;

/// Calls `visit(flat)` with `position[first...]` set to each place in `shape`, in row-major order.
template <class Visit>
void for_each_position(const Shape& shape, Position& position, size_t first, Visit visit) {
  std::fill_n(position.begin() + static_cast<ptrdiff_t>(first), shape.size(), 0);
  for (int64_t flat = 0, count = element_count(shape); flat < count; ++flat) {
    visit(flat);
    for (size_t axis = shape.size(); axis-- > 0 && ++position[first + axis] == shape[axis];) position[first + axis] = 0;
  }
}

inline void store(Tensor& tensor, int64_t flat, Scalar value) {
  if (is_real(tensor.dtype())) return tensor.set_real(flat, value.real);
  tensor.set_integer(flat, value.integer);
}

}  // namespace foveal::ir
