#include "import/ops/axes.h"

#include <algorithm>

#include "import/ops/elementwise.h"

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

ValueId positions_within(Node& node, const Shape& extents) {
  if (element_count(extents) == 0) refuse("it reads from an empty tensor");
  if (!node.is_constant(1)) return node.integer_input(1);
  for (size_t i = 0; const int64_t position : node.constant_integers(1)) {
    const int64_t extent = extents[i++ % extents.size()];
    if (position < -extent || position >= extent) refuse("index {} is outside an axis of {}", position, extent);
  }
  return node.input(1);
}

Expr from_front(const Expr& position, int64_t extent) {
  return clamp(select(less(position, ir::integer(0)), position + extent, position), ir::integer(0),
               ir::integer(extent - 1));
}

Index position_at(const Node& node, ValueId positions, Index entry, const Shape& extents) {
  Index position;
  entry.emplace_back();
  for (const int64_t extent : extents) {
    entry.back() = ir::integer(std::ssize(position));
    position.push_back(from_front(node.load(positions, entry), extent));
  }
  return position;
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

Norm::Norm(Node& node) : order_(static_cast<float>(node.integer("p", 2))) {
  if (order_ < 1) refuse("there is no norm of order {}", order_);
}

Expr Norm::term(const Expr& x) const { return ir::apply(Fn::pow, {magnitude(x), ir::real(order_)}); }

Expr Norm::root(const Expr& total) const {
  return order_ == 2 ? call(Fn::sqrt, total) : ir::apply(Fn::pow, {total, ir::real(1 / order_)});
}

ValueId Norm::over(Node& node, const ReducedAxes& axes) const {
  return reduce_over(
      node, axes, ir::Reducer::sum, DType::f32,
      [&](const Index& at) { return term(node.load(node.real_input(0), at)); },
      [&](const Expr& total) { return root(total); });
}

}  // namespace foveal::importer::ops
