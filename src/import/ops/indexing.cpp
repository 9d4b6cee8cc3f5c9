// Operators that copy each element from a computed position.
#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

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
    Index source = position_at(node, positions, {at.begin(), at.begin() + picked}, extents);
    source.insert(source.begin(), at.begin(), at.begin() + shared);
    source.insert(source.end(), at.begin() + picked, at.end());
    return source;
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
  constexpr std::string_view kRange =
      "An index that is out of range at run time is clamped. A constant one is an error.";
  return {
      {"DepthToSpace", depth_to_space},  {"Expand", {expand, "", {1}}},
      {"Gather", {gather, kRange}},      {"GatherElements", {gather_elements, kRange}},
      {"GatherND", {gather_nd, kRange}}, {"SpaceToDepth", space_to_depth},
      {"Tile", {tile, "", {1}}},
  };
}

}  // namespace foveal::importer::ops
