#include <algorithm>
#include <cfloat>
#include <cmath>

#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"
#include "import/ops/quantised.h"
#include "import/ops/window.h"

namespace foveal::importer::ops {
namespace {

Slides pool_slides(Node& node) {
  Slides slides = slides_of(node, node.required<Integers>("kernel_shape"));
  if (slides.size() > 3) refuse("{} spatial axes are not supported", slides.size());
  for (const ir::Slide& slide : slides) {
    if (std::max(slide.pad_before, slide.pad_after) >= slide.span())
      refuse("its padding must be smaller than its window");
  }
  return slides;
}

ValueId pool(Node& node, ValueId input, ir::Pooling pooling, const Slides& slides) {
  const bool ceil_mode = node.flag("ceil_mode");
  // Exporters write adaptive pooling to the size that the input already has this way.
  if (std::ranges::all_of(slides, [](const ir::Slide& slide) { return slide == ir::Slide(); })) return input;
  const auto primitive = [&](ValueId planes, const ir::Window& window) {
    return node.builder().pool(planes, pooling, window, ceil_mode);
  };
  if (is_planar(slides)) return as_planar(node, input, slides, primitive);
  // A box's maximum, and its average with either count, are those of its planes' in turn.
  const ValueId planes = primitive(planes_of(node, input, {}, 0), {slides[1], slides[2]});
  return pool(node, volume_of(node, planes, node.shape(0)[0]), pooling, {slides[0], {}, {}});
}

Shape window_sizes(const Slides& slides) {
  Shape kernel;
  for (const ir::Slide& slide : slides) kernel.push_back(slide.size);
  return kernel;
}

/// Where the first maximum of each window lies in the flattened input. It is sought anew, since the pool's result may
/// be rounded to FP16.
ValueId places_of_maxima(Node& node, ValueId input, const Shape& result, const Slides& slides) {
  const Shape shape = node.shape(0);
  const Shape kernel = window_sizes(slides);
  const auto tap = [&](const Index& at, const Expr& flat) {
    return tap_of(shape, slides, at, ir::unflatten(flat, kernel));
  };
  const auto key = [&](const Index& at, const Index& flat) {
    const Tap source = tap(at, flat[0]);
    return select(source.inside, max(node.load(input, source.at), ir::real(-FLT_MAX)), ir::real(-INFINITY));
  };
  const ValueId found = node.builder().arg_max(result, element_count(kernel), key).first;
  Strides strides = dense_strides(shape);
  if (node.flag("storage_order")) {
    for (size_t axis = 2; axis < shape.size(); ++axis) strides[axis] = count_between(shape, 2, axis);
  }
  return node.map(DType::i64, result, [&](const Index& at) { return dot(tap(at, node.load(found, at)).at, strides); });
}

ValueId max_pool(Node& node) {
  node.ignore("storage_order");
  const Slides slides = pool_slides(node);
  const bool holds_bytes = is_byte(node.dtype(0));
  const ValueId input = holds_bytes ? reals_of(node, node.input(0)) : node.real_input(0);
  const ValueId maxima = pool(node, input, ir::Pooling::max, slides);
  if (node.output_is_read(1)) node.set_output(1, places_of_maxima(node, input, node.builder().shape(maxima), slides));
  return holds_bytes ? integers_of(node, maxima, node.dtype(0)) : maxima;
}

ValueId average_pool(Node& node) {
  const auto pooling = node.flag("count_include_pad") ? ir::Pooling::average_with_padding : ir::Pooling::average;
  return pool(node, node.real_input(0), pooling, pool_slides(node));
}

ValueId lp_pool(Node& node) {
  const Slides slides = pool_slides(node);
  const Norm norm(node);
  const ValueId x = node.real_input(0);
  // An average would divide a window that hangs over the edge by less, so a pool gives only the shape.
  const Shape shape = node.builder().shape(pool(node, x, ir::Pooling::max, slides));
  const auto term = [&](const Index& at, const Index& tap) {
    const Tap source = tap_of(node.shape(0), slides, at, tap);
    return select(source.inside, norm.term(node.load(x, source.at)), ir::real(0));
  };
  return node.reduce(ir::Reducer::sum, DType::f32, shape, window_sizes(slides), term,
                     [&](const Expr& total, const Index&) { return norm.root(total); });
}

ReducedAxes spatial_axes(Node& node) {
  const Shape input = shape_of_rank(node, 0, 3);
  return {input, axis_range(2, input.size())};
}

ValueId global_average_pool(Node& node) {
  return mean_over(node, spatial_axes(node), [&](const Index& at) { return node.load(node.real_input(0), at); });
}

ValueId global_max_pool(Node& node) {
  return reduce_over(node, spatial_axes(node), ir::Reducer::max, DType::f32,
                     [&](const Index& at) { return node.load(node.real_input(0), at); });
}

ValueId global_lp_pool(Node& node) { return Norm(node).over(node, spatial_axes(node)); }

}  // namespace

OperatorTable pooling_operators() {
  constexpr std::string_view kAxes = "At most three spatial axes. The padding is smaller than the window.";
  return {
      {"AveragePool", {average_pool, kAxes}}, {"GlobalAveragePool", global_average_pool},
      {"GlobalLpPool", global_lp_pool},       {"GlobalMaxPool", global_max_pool},
      {"LpPool", {lp_pool, kAxes}},           {"MaxPool", {max_pool, kAxes}},
  };
}

}  // namespace foveal::importer::ops
