#include "import/ops/axes.h"

#include <algorithm>

namespace foveal::importer::ops {

size_t checked_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) refuse("there is no axis {} in a tensor of {} axes", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> checked_axes(const Integers& axes, size_t rank) {
  std::vector<size_t> checked;
  for (const int64_t given : axes) {
    const size_t axis = checked_axis(given, rank);
    if (std::ranges::count(checked, axis) != 0) refuse("axis {} is named twice", axis);
    checked.push_back(axis);
  }
  return checked;
}

std::vector<size_t> axis_range(size_t first, size_t end) {
  std::vector<size_t> axes;
  for (size_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

int64_t count_between(const Shape& shape, size_t first, size_t end) {
  int64_t count = 1;
  for (size_t axis = first; axis < end; ++axis) count *= shape[axis];
  return count;
}

Shape shape_of_rank(Node& node, size_t i, size_t least) {
  Shape shape = node.shape(i);
  if (shape.size() < least) refuse("input {} needs at least {} axes, but is {}", i, least, to_string(shape));
  return shape;
}

ReducedAxes::ReducedAxes(const Shape& input, const std::vector<size_t>& axes, bool keep)
    : is_reduced_(input.size()), keep_(keep) {
  for (const size_t axis : axes) is_reduced_[axis] = true;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    (is_reduced_[axis] ? extents_ : shape_).push_back(input[axis]);
    if (is_reduced_[axis] && keep) shape_.push_back(1);
  }
}

Index ReducedAxes::source(const Index& at, const Index& reduced) const {
  Index position;
  auto outer = at.begin();
  auto inner = reduced.begin();
  for (const bool is_reduced : is_reduced_) {
    position.push_back(is_reduced ? *inner++ : *outer++);
    if (is_reduced && keep_) ++outer;
  }
  return position;
}

ValueId reduce_over(const Node& node, const ReducedAxes& axes, ir::Reducer reducer, DType dtype,
                    const ir::Builder::Body& element, const std::function<Expr(const Expr&)>& finish) {
  if (axes.count() == 1) {
    const Index only = ir::indices(axes.extents());
    return node.map(dtype, axes.shape(), [&](const Index& at) { return finish(element(axes.source(at, only))); });
  }
  return node.reduce(
      reducer, dtype, axes.shape(), axes.extents(),
      [&](const Index& at, const Index& reduced) { return element(axes.source(at, reduced)); },
      [&](const Expr& result, const Index&) { return finish(result); });
}

ValueId mean_over(const Node& node, const ReducedAxes& axes, const ir::Builder::Body& element) {
  return reduce_over(node, axes, ir::Reducer::sum, DType::f32, element,
                     [&](const Expr& total) { return total / ir::real(static_cast<float>(axes.count())); });
}

}  // namespace foveal::importer::ops
