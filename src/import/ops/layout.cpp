// Operators that the plan can usually express as views.
#include "import/ops/layout.h"

#include <algorithm>
#include <numeric>

#include "import/ops/axes.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

ValueId sliced(const Node& node, ValueId value, size_t axis, int64_t start, int64_t count, int64_t step = 1) {
  const Shape shape = with(node.builder().shape(value), axis, count);
  if (element_count(shape) == 0) return node.builder().constant(Tensor(node.builder().dtype(value), shape));
  return node.builder().slice(value, static_cast<int>(axis), start, count, count == 1 ? 1 : step);
}

ValueId reshape(Node& node) {
  const Shape input = node.shape(0);
  Shape shape = node.constant_integers(1);
  if (!node.flag("allowzero")) {
    for (size_t axis = 0; axis < std::min(shape.size(), input.size()); ++axis) {
      if (shape[axis] == 0) shape[axis] = input[axis];
    }
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const int64_t known = element_count(checked_size(shape));
    *open = -1;
    if (known == 0 || element_count(input) % known != 0)
      refuse("{} cannot become {}", to_string(input), to_string(shape));
    *open = element_count(input) / known;
  }
  return reshaped(node, node.input(0), shape);
}

ValueId flatten(Node& node) {
  const Shape input = node.shape(0);
  const int64_t given = node.integer("axis", 1);
  const size_t axis = given == std::ssize(input) ? input.size() : checked_axis(given, input.size());
  return reshaped(node, node.input(0), {count_between(input, 0, axis), count_between(input, axis, input.size())});
}

ValueId squeeze(Node& node) {
  Shape shape = node.shape(0);
  const auto axes = node.list("axes", 1);
  if (!axes || axes->empty()) {
    std::erase(shape, 1);
    return reshaped(node, node.input(0), shape);
  }
  const ReducedAxes removed(shape, checked_axes(*axes, shape.size()), false);
  if (removed.count() != 1) refuse("it removes an axis of {} whose extent is not 1", to_string(shape));
  return reshaped(node, node.input(0), removed.shape());
}

ValueId unsqueeze(Node& node) {
  Shape shape = node.shape(0);
  const auto given = node.list("axes", 1);
  if (!given || given->size() > onnx::kMaxRank) refuse("it needs a list of at most {} axes", onnx::kMaxRank);
  auto axes = checked_axes(*given, shape.size() + given->size());
  std::ranges::sort(axes);
  for (const size_t axis : axes) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return reshaped(node, node.input(0), shape);
}

ValueId transpose(Node& node) {
  const Shape input = node.shape(0);
  Integers reversed(input.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const auto order = checked_axes(node.attribute<Integers>("perm").value_or(reversed), input.size());
  if (order.size() != input.size())
    refuse("its permutation has {} axes, but its input is {}", order.size(), to_string(input));
  Shape shape;
  for (const size_t axis : order) shape.push_back(input[axis]);
  if (element_count(shape) == 0) return reshaped(node, node.input(0), shape);
  return node.builder().transpose(node.input(0), {order.begin(), order.end()});
}

ValueId concat(Node& node) {
  Sequence pieces;
  for (size_t i = 0; i < node.input_count(); ++i) pieces.push_back(node.input(i));
  return joined(node, pieces, node.required<int64_t>("axis"));
}

ValueId split(Node& node) {
  const Shape input = node.shape(0);
  const size_t axis = checked_axis(node.integer("axis", 0), input.size());
  const auto parts = static_cast<int64_t>(node.output_count());
  if (parts == 0 || node.integer("num_outputs", parts) != parts) refuse("it has the wrong number of outputs");
  Integers even(node.output_count(), ceil_div(input[axis], parts));
  even.back() = input[axis] - even.front() * (parts - 1);
  const auto given = node.list("split", 1);
  if (!given && node.opset() < 18 && input[axis] % parts != 0)
    refuse("axis {} of {} cannot be split into {} equal parts", axis, to_string(input), parts);
  const Integers sizes = given.value_or(even);
  if (std::ssize(sizes) != parts) refuse("it has {} sizes for {} outputs", sizes.size(), parts);
  const Sequence pieces = split_into(node, node.input(0), axis, sizes);
  for (size_t i = 1; i < pieces.size(); ++i) node.set_output(i, pieces[i]);
  return pieces.front();
}

ValueId slice_axis(Node& node, ValueId value, size_t axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) refuse("a step is 0");
  step = std::clamp(step, -kMaxExtent, kMaxExtent);
  const int64_t extent = node.builder().shape(value)[axis];
  if (extent == 0) return value;
  const auto place = [&](int64_t position, int64_t least) {
    return std::clamp(position < 0 ? position + extent : position, least, step > 0 ? extent : extent - 1);
  };
  start = place(start, 0);
  const int64_t distance = step > 0 ? place(end, 0) - start : start - place(end, -1);
  return sliced(node, value, axis, start, ceil_div(std::max<int64_t>(distance, 0), std::abs(step)), step);
}

ValueId slice(Node& node) {
  const auto starts = node.list("starts", 1);
  const auto ends = node.list("ends", 2);
  if (!starts || !ends) refuse("it needs starts and ends");
  Integers leading(starts->size());
  std::iota(leading.begin(), leading.end(), 0);
  const auto axes = checked_axes(node.list("axes", 3).value_or(leading), node.shape(0).size());
  const Integers steps = node.has_input(4) ? node.constant_integers(4) : Integers(axes.size(), 1);
  if (starts->size() != axes.size() || ends->size() != axes.size() || steps.size() != axes.size()) {
    refuse("its starts, ends, axes and steps differ in length");
  }
  ValueId value = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) value = slice_axis(node, value, axes[i], (*starts)[i], (*ends)[i], steps[i]);
  return value;
}

}  // namespace

ValueId reshaped(const Node& node, ValueId value, const Shape& shape) {
  ir::Builder& builder = node.builder();
  const int64_t count = element_count(checked_size(shape));
  if (count != element_count(builder.shape(value)))
    refuse("{} cannot become {}", to_string(builder.shape(value)), to_string(shape));
  return count == 0 ? builder.constant(Tensor(builder.dtype(value), shape)) : builder.reshape(value, shape);
}

ValueId joined(const Node& node, const Sequence& pieces, int64_t axis) {
  if (pieces.empty()) refuse("there is nothing to join");
  const size_t along = checked_axis(axis, node.builder().shape(pieces.front()).size());
  const ValueId whole = node.builder().concat(pieces, static_cast<int>(along));
  checked_size(node.builder().shape(whole));
  return whole;
}

ValueId stacked(const Node& node, Sequence pieces, int64_t axis) {
  for (ValueId& piece : pieces) {
    Shape shape = node.builder().shape(piece);
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(checked_axis(axis, shape.size() + 1)), 1);
    piece = reshaped(node, piece, shape);
  }
  return joined(node, pieces, axis);
}

Sequence split_into(const Node& node, ValueId value, size_t axis, const Integers& sizes) {
  const Shape shape = node.builder().shape(value);
  const bool in_range = std::ranges::all_of(sizes, [&](int64_t size) { return size >= 0 && size <= shape[axis]; });
  if (!in_range || std::reduce(sizes.begin(), sizes.end()) != shape[axis])
    refuse("axis {} of {} cannot be split into {} parts of these sizes", axis, to_string(shape), sizes.size());
  Sequence pieces;
  for (int64_t start = 0; const int64_t size : sizes) {
    pieces.push_back(sliced(node, value, axis, start, size));
    start += size;
  }
  return pieces;
}

OperatorTable layout_operators() {
  return {
      {"Concat", concat},
      {"Flatten", flatten},
      {"Reshape", {reshape, "", {1}}},
      {"Slice", {slice, "", {1, 2, 3, 4}}},
      {"Split", {split, "", {1}}},
      {"Squeeze", {squeeze, "", {1}}},
      {"Transpose", transpose},
      {"Unsqueeze", {unsqueeze, "", {1}}},
  };
}

}  // namespace foveal::importer::ops
