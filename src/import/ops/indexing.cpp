// Operators that copy each element from a computed position.
#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::integer;

ValueId copy_from(Node& node, const Shape& shape, const std::function<Index(const Index&)>& source) {
  return node.map(node.dtype(0), shape, [&](const Index& at) { return node.load(node.input(0), source(at)); });
}

ValueId expand(Node& node) {
  const Shape shape = ir::broadcast_shapes(node.shape(0), checked_size(node.constant_integers(1)));
  return node.map(node.dtype(0), shape, [&](const Index& at) { return node.broadcast(node.input(0), at); });
}

ValueId tile(Node& node) {
  const Shape input = node.shape(0);
  Shape shape = checked_size(node.constant_integers(1));
  if (shape.size() != input.size()) refuse("it has {} repeats for {}", shape.size(), to_string(input));
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= input[axis];
  return copy_from(node, shape, [&](Index at) {
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] = floor_mod(at[axis], input[axis]);
    return at;
  });
}

/// Input 1 as positions along each of some axes in turn. Only constant ones can be checked: the others are clamped
/// when they are read.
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
  return clamp(select(less(position, integer(0)), position + extent, position), integer(0), integer(extent - 1));
}

ValueId gather(Node& node) {
  const Shape input = node.shape(0);
  const Shape picked = node.shape(1);
  const size_t axis = checked_axis(node.integer("axis", 0), input.size());
  const ValueId positions = positions_within(node, {input[axis]});
  const auto first = static_cast<ptrdiff_t>(axis);
  Shape shape = input;
  shape.insert(shape.erase(shape.begin() + first), picked.begin(), picked.end());
  return copy_from(node, shape, [&](Index at) {
    const auto begin = at.begin() + first;
    const auto end = begin + std::ssize(picked);
    const Expr position = from_front(node.load(positions, {begin, end}), input[axis]);
    at.insert(at.erase(begin, end), position);
    return at;
  });
}

ValueId gather_elements(Node& node) {
  const Shape input = node.shape(0);
  const Shape shape = node.shape(1);
  const size_t axis = checked_axis(node.integer("axis", 0), input.size());
  if (shape.size() != input.size() || !std::ranges::equal(with(shape, axis, 0), input, std::less_equal())) {
    refuse("indices of {} do not fit {}", to_string(shape), to_string(input));
  }
  const ValueId positions = positions_within(node, {input[axis]});
  return copy_from(node, shape,
                   [&](const Index& at) { return with(at, axis, from_front(node.load(positions, at), input[axis])); });
}

ValueId gather_nd(Node& node) {
  const Shape input = node.shape(0);
  Shape shape = shape_of_rank(node, 1, 1);
  const int64_t depth = shape.back();
  shape.pop_back();
  const int64_t shared = node.integer("batch_dims", 0);
  const int64_t picked = std::ssize(shape);
  if (shared < 0 || shared > picked || shared + depth > std::ssize(input) || element_count(input) == 0 ||
      !std::equal(shape.begin(), shape.begin() + shared, input.begin())) {
    refuse("indices of {} do not fit {}", to_string(node.shape(1)), to_string(input));
  }
  const Shape extents(input.begin() + shared, input.begin() + shared + depth);
  const ValueId positions = positions_within(node, extents);
  shape.insert(shape.end(), input.begin() + shared + depth, input.end());
  return copy_from(node, shape, [&](const Index& at) {
    Index source(at.begin(), at.begin() + shared);
    for (int64_t i = 0; const int64_t extent : extents) {
      Index entry(at.begin(), at.begin() + picked);
      entry.push_back(integer(i++));
      source.push_back(from_front(node.load(positions, entry), extent));
    }
    source.insert(source.end(), at.begin() + picked, at.end());
    return source;
  });
}

/// The position inside an axis whose element stands at `position`, which may be outside.
Expr folded_in(const Expr& position, int64_t extent, const std::string& mode) {
  if (mode == "wrap") return floor_mod(position, extent);
  if (mode == "edge" || extent == 1) return clamp(position, integer(0), integer(extent - 1));
  const int64_t period = 2 * (extent - 1);
  const Expr phase = floor_mod(position, period);
  return min(phase, integer(period) - phase);
}

Expr pad_value(Node& node) {
  Expr zero = is_real(node.dtype(0)) ? ir::real(node.real("value", 0)) : integer(0);
  if (!node.has_input(2) || element_count(node.shape(2)) == 0) return zero;
  if (node.dtype(2) != node.dtype(0) || element_count(node.shape(2)) != 1)
    refuse("its value must be one element of the input's type");
  return node.load(node.input(2), ir::indices(node.shape(2)));
}

ValueId pad(Node& node) {
  const Shape input = node.shape(0);
  const std::string mode = node.text("mode", "constant");
  if (mode != "constant" && mode != "edge" && mode != "reflect" && mode != "wrap")
    refuse("the mode '{}' is not supported", mode);
  if (element_count(input) == 0) refuse("padding an empty tensor is not supported");
  const auto axes =
      node.has_input(3) ? checked_axes(node.constant_integers(3), input.size()) : axis_range(0, input.size());
  const Integers pads = node.list("pads", 1).value_or(Integers());
  if (pads.size() != 2 * axes.size()) refuse("it has {} pads for {} axes", pads.size(), axes.size());
  for (const int64_t amount : pads) {
    if (amount < -kMaxExtent || amount > kMaxExtent) refuse("a pad of {} is too large", amount);
    if (amount < 0 && mode != "constant") refuse("negative pads need the mode 'constant'");
  }
  Shape shape = input;
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] += pads[i] + pads[i + axes.size()];

  const Expr outside = pad_value(node);
  return node.map(node.dtype(0), shape, [&](Index at) {
    Expr inside = integer(1);
    for (size_t i = 0; i < axes.size(); ++i) {
      Expr& position = at[axes[i]];
      const int64_t extent = input[axes[i]];
      position = position - pads[i];
      if (position->range.within(0, extent - 1)) continue;
      if (mode == "constant") {
        inside = inside * less(integer(-1), position) * less(position, integer(extent));
      } else {
        position = folded_in(position, extent, mode);
      }
    }
    return select(inside, node.load(node.input(0), at), outside);
  });
}

int64_t block_size(Node& node) {
  if (node.shape(0).size() != 4) refuse("its input must have 4 axes, but is {}", to_string(node.shape(0)));
  const auto block = node.required<int64_t>("blocksize");
  if (block < 1 || block > INT16_MAX) refuse("the block size {} is out of range", block);
  return block;
}

ValueId depth_to_space(Node& node) {
  const int64_t block = block_size(node);
  const Shape input = node.shape(0);
  const std::string mode = node.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") refuse("the mode '{}' is not supported", mode);
  if (input[1] % (block * block) != 0) refuse("{} channels do not fill blocks of {}", input[1], block);
  const int64_t channels = input[1] / (block * block);
  return copy_from(node, {input[0], channels, input[2] * block, input[3] * block}, [&](const Index& at) {
    const Expr cell = floor_mod(at[2], block) * block + floor_mod(at[3], block);
    const Expr channel = mode == "DCR" ? cell * channels + at[1] : at[1] * (block * block) + cell;
    return Index{at[0], channel, floor_div(at[2], block), floor_div(at[3], block)};
  });
}

ValueId space_to_depth(Node& node) {
  const int64_t block = block_size(node);
  const Shape input = node.shape(0);
  if (input[2] % block != 0 || input[3] % block != 0) refuse("{} has no whole blocks of {}", to_string(input), block);
  return copy_from(node, {input[0], input[1] * block * block, input[2] / block, input[3] / block},
                   [&](const Index& at) {
                     const Index cell = ir::unflatten(at[1], {block, block, input[1]});
                     return Index{at[0], cell[2], at[2] * block + cell[0], at[3] * block + cell[1]};
                   });
}

}  // namespace

OperatorTable indexing_operators() {
  return {
      {"DepthToSpace", depth_to_space},    {"Expand", expand},      {"Gather", gather},
      {"GatherElements", gather_elements}, {"GatherND", gather_nd}, {"Pad", pad},
      {"SpaceToDepth", space_to_depth},    {"Tile", tile},
  };
}

}  // namespace foveal::importer::ops
