#pragma once

#include "ir/expr.h"

namespace foveal::ir {

/// Some of a tensor's axes, which one loop variable runs through. The last that was added varies fastest.
class AxisGroup {
 public:
  void add(size_t axis, int64_t extent) {
    axes_.push_back(axis);
    shape_.push_back(extent);
  }

  int64_t count() const { return element_count(shape_); }
  /// Sets the group's axes in `at` to the position that is `flat`-th among its own.
  void place(const Expr& flat, Index& at) const {
    const Index digits = unflatten(flat, shape_);
    for (size_t i = 0; i < axes_.size(); ++i) at[axes_[i]] = digits[i];
  }
  /// The inverse of `place`.
  Expr flat(const Index& at) const {
    Index digits;
    for (const size_t axis : axes_) digits.push_back(at[axis]);
    return dot(digits, dense_strides(shape_));
  }

 private:
  std::vector<size_t> axes_;
  Shape shape_;
};

}  // namespace foveal::ir
