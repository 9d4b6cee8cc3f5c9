#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::integer;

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

/// `pads` has those at the start of each of the axes, and then those at the end.
ValueId padded(Node& node, const std::vector<size_t>& axes, const Integers& pads, const std::string& mode,
               const Expr& outside) {
  const Shape input = node.shape(0);
  Shape shape = input;
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] += pads[i] + pads[i + axes.size()];
  return node.map(node.dtype(0), shape, [&](Index at) {
    Expr inside = integer(1);
    for (size_t i = 0; i < axes.size(); ++i) {
      Expr& position = at[axes[i]];
      const int64_t extent = input[axes[i]];
      position = position - pads[i];
      if (position->range.within(0, extent - 1)) continue;
      if (mode == "constant") {
        inside = inside * is_within(position, extent);
      } else {
        position = folded_in(position, extent, mode);
      }
    }
    return select(inside, node.load(node.input(0), at), outside);
  });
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
  return padded(node, axes, pads, mode, pad_value(node));
}

ValueId center_crop_pad(Node& node) {
  const Shape input = node.shape(0);
  const auto named = node.attribute<Integers>("axes");
  const auto axes = named ? checked_axes(*named, input.size()) : axis_range(0, input.size());
  const Shape sizes = checked_size(node.constant_integers(1));
  if (sizes.size() != axes.size()) refuse("it has {} sizes for {} axes", sizes.size(), axes.size());
  Integers pads(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - input[axes[i]];
    pads[i] = growth / 2;
    pads[i + axes.size()] = growth - pads[i];
  }
  return padded(node, axes, pads, "constant", is_real(node.dtype(0)) ? ir::real(0) : integer(0));
}

}  // namespace

OperatorTable padding_operators() {
  return {
      {"CenterCropPad", {center_crop_pad, "", {1}}},
      {"Pad", {pad, "Negative pads only in the mode `constant`.", {1, 3}}},
  };
}

}  // namespace foveal::importer::ops
