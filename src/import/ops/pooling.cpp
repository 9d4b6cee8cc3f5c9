#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/operators.h"
#include "import/ops/window.h"

namespace foveal::importer::ops {
namespace {

ValueId pool(Node& node, ir::Pooling pooling) {
  const auto slides = slides_of(node, node.required<Integers>("kernel_shape"));
  const bool ceil_mode = node.flag("ceil_mode");
  for (const ir::Slide& slide : slides) {
    if (std::max(slide.pad_before, slide.pad_after) >= slide.span())
      refuse("its padding must be smaller than its window");
  }
  // Exporters write adaptive pooling to the size that the input already has this way.
  if (std::ranges::all_of(slides, [](const ir::Slide& slide) { return slide == ir::Slide(); })) return node.input(0);
  return as_planar(node, slides, [&](ValueId input, const ir::Window& window) {
    return node.builder().pool(input, pooling, window, ceil_mode);
  });
}

ValueId max_pool(Node& node) {
  node.ignore("storage_order");  // of the second output, which is refused
  return pool(node, ir::Pooling::max);
}

ValueId average_pool(Node& node) {
  return pool(node, node.flag("count_include_pad") ? ir::Pooling::average_with_padding : ir::Pooling::average);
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

}  // namespace

OperatorTable pooling_operators() {
  return {
      {"AveragePool", average_pool},
      {"GlobalAveragePool", global_average_pool},
      {"GlobalMaxPool", global_max_pool},
      {"MaxPool", max_pool},
  };
}

}  // namespace foveal::importer::ops
