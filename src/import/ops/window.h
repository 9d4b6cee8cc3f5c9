// The attributes that convolutions and pools share.
#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

/// An entry per spatial axis.
using Slides = std::vector<ir::Slide>;

/// A list attribute of `count` values from `least` to kMaxExtent, which are `least` where it is absent.
Integers bounded_list(Node& node, std::string_view name, size_t count, int64_t least);

/// The strides, dilations and explicit pads of a kernel.
Slides listed_slides(Node& node, const Shape& kernel);
/// The same, for one that must fit input 0.
Slides explicit_slides(Node& node, const Shape& kernel);
/// The attribute `auto_pad`, checked.
std::string auto_pad(Node& node);
/// Shares `total` out between the two ends of an axis.
void spread_padding(ir::Slide& slide, int64_t total, bool extra_at_end);

/// The slides over input 0, with `auto_pad` resolved.
Slides slides_of(Node& node, const Shape& kernel);
/// The number of whole windows along an axis.
int64_t window_count(const ir::Slide& slide, int64_t extent);

/// An element under a window.
struct Tap {
  Index at;
  Expr inside;  ///< false in the padding
};
/// `window` is a position in the result, and `tap` one in the kernel.
Tap tap_of(const Shape& input, const Slides& slides, Index window, const Index& tap);

/// Whether the spatial axes are one or two, once neighbours that nothing slides along are joined.
bool is_planar(const Slides& slides);
/// Runs a 2-D primitive on a reshape of such an input.
ValueId as_planar(const Node& node, ValueId input, const Slides& slides,
                  const std::function<ValueId(ValueId, const ir::Window&)>& primitive);

/// From [N, C, D, H, W] to [N * windows, C, H, W]: the plane under one tap of each window along the depth, or zeros.
ValueId planes_of(const Node& node, ValueId volume, const ir::Slide& depth, int64_t tap);
Shape planes_shape(const Shape& volume, const ir::Slide& depth);
/// From [N * D, C, H, W] back to [N, C, D, H, W].
ValueId volume_of(const Node& node, ValueId planes, int64_t batch);

}  // namespace foveal::importer::ops
