// The attributes that convolutions and pools share.
#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

/// A list attribute of `count` values from `least` to kMaxExtent, which are `least` where it is absent.
Integers bounded_list(Node& node, std::string_view name, size_t count, int64_t least);

/// The strides, dilations and explicit pads of a kernel, an entry per spatial axis.
std::vector<ir::Slide> explicit_slides(Node& node, const Shape& kernel);
/// The attribute `auto_pad`, checked.
std::string auto_pad(Node& node);
/// Shares `total` out between the two ends of an axis.
void spread_padding(ir::Slide& slide, int64_t total, bool extra_at_end);

/// The slides over input 0, with `auto_pad` resolved.
std::vector<ir::Slide> slides_of(Node& node, const Shape& kernel);
/// The number of whole windows along an axis.
int64_t window_count(const ir::Slide& slide, int64_t extent);

/// Runs a 2-D primitive on input 0, which has one or two spatial axes. One is treated as a single row.
ValueId as_planar(Node& node, const std::vector<ir::Slide>& slides,
                  const std::function<ValueId(ValueId, const ir::Window&)>& primitive);

}  // namespace foveal::importer::ops
