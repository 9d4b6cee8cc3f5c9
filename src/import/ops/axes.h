#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

/// An axis of a tensor of this rank. A negative one counts from the end.
size_t checked_axis(int64_t axis, size_t rank);
/// The same for a list, in which none may repeat.
std::vector<size_t> checked_axes(const Integers& axes, size_t rank);
/// `first`, `first` + 1, and so on, without `end`.
std::vector<size_t> axis_range(size_t first, size_t end);
/// The number of elements in the axes from `first` up to `end`.
int64_t count_between(const Shape& shape, size_t first, size_t end);
/// The shape of input `i`, which must have at least this many axes.
Shape shape_of_rank(Node& node, size_t i, size_t least);

/// Input 1 as positions along each of some axes in turn. Only constant ones can be checked: the others are clamped
/// when they are read.
ValueId positions_within(Node& node, const Shape& extents);
/// A position that may count from the end, clamped into its axis.
Expr from_front(const Expr& position, int64_t extent);
/// The position in `extents` that the last axis of `positions` holds at `entry`.
Index position_at(const Node& node, ValueId positions, Index entry, const Shape& extents);

/// A position or a shape with one entry changed.
template <class T>
std::vector<T> with(std::vector<T> list, size_t axis, std::type_identity_t<T> entry) {
  list[axis] = std::move(entry);
  return list;
}

/// A tensor's axes, parted into those that are reduced and those that remain.
class ReducedAxes {
 public:
  /// With `keep`, the reduced axes stay in the result, with an extent of 1.
  ReducedAxes(const Shape& input, const std::vector<size_t>& axes, bool keep = true);

  const Shape& shape() const { return shape_; }
  const Shape& extents() const { return extents_; }
  int64_t count() const { return element_count(extents_); }
  /// The position in the input, from those in the result and in the extents.
  Index source(const Index& at, const Index& reduced) const;

 private:
  std::vector<bool> is_reduced_;
  bool keep_;
  Shape shape_;
  Shape extents_;
};

/// Reduces `element`, a function of the position in the input, over the axes.
ValueId reduce_over(const Node& node, const ReducedAxes& axes, ir::Reducer reducer, DType dtype,
                    const ir::Builder::Body& element, const std::function<Expr(const Expr&)>& finish = std::identity());
/// The mean of a real `element` over the axes.
ValueId mean_over(const Node& node, const ReducedAxes& axes, const ir::Builder::Body& element);

/// The p-norm, by the attribute `p`.
class Norm {
 public:
  explicit Norm(Node& node);

  Expr term(const Expr& x) const;
  Expr root(const Expr& total) const;
  /// Of input 0.
  ValueId over(Node& node, const ReducedAxes& axes) const;

 private:
  float order_;
};

}  // namespace foveal::importer::ops
