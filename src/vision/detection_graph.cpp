#include "vision/detection_graph.h"

#include "ir/builder.h"

namespace foveal::vision {
namespace {

using ir::Expr;
using ir::Index;
using ir::ValueId;

/// [anchors, 3]: each anchor's column, row and stride.
Tensor grid_of(const Head& head, const Shape& input) {
  std::vector<float> cells;
  for (const int64_t stride : head.strides) {
    for (int64_t y = 0; y < ceil_div(input[2], stride); ++y) {
      for (int64_t x = 0; x < ceil_div(input[3], stride); ++x) {
        cells.insert(cells.end(), {static_cast<float>(x), static_cast<float>(y), static_cast<float>(stride)});
      }
    }
  }
  return Tensor::of(DType::f32, {head.anchors, 3}, cells);
}

}  // namespace

void add_detection(ir::Graph& graph, const Head& head, const InputOptions& options, int64_t capacity) {
  const Conventions& conventions = conventions_of(head.family);
  const Shape input = image_extents(graph);
  const ValueId rows = graph.outputs.front().value;
  // An FP16 file's output would round boxes to half a pixel.
  if (!graph[rows].constant) graph[rows].dtype = DType::f32;
  graph.outputs.clear();

  ir::Builder builder(graph);
  ir::Resample resample{.fit = conventions.fit, .bgr = conventions.bgr};
  resample.deviation.fill(conventions.pixel_divisor);
  const ValueId back_maps = feed_frames(builder, resample, options);
  const auto field = [&](const Index& at, const Expr& place) {
    return builder.load(rows, conventions.anchors_last ? Index{at[0], place, at[1]} : Index{at[0], at[1], place});
  };

  const ValueId grid = head.on_grid ? builder.constant(grid_of(head, input)) : -1;
  const ValueId boxes = builder.map(DType::f32, {input[0], head.anchors, 4}, [&](const Index& at) {
    const Expr axis = floor_mod(at[2], 2);
    Expr centre = field(at, axis);
    Expr size = field(at, axis + 2);
    if (head.on_grid) {
      const Expr stride = builder.load(grid, {at[1], ir::integer(2)});
      centre = (centre + builder.load(grid, {at[1], axis})) * stride;
      size = ir::apply(ir::Fn::exp, {size}) * stride;
    }
    return centre + size * select(less(at[2], ir::integer(2)), ir::real(-0.5F), ir::real(0.5F));
  });

  const auto [classes, scores] =
      builder.arg_max({input[0], head.anchors}, head.classes, [&](const Index& at, const Index& id) {
        const Expr score = field(at, id[0] + conventions.first_class());
        return conventions.objectness ? score * field(at, ir::integer(4)) : score;
      });
  builder.output(kDetectionsOutput, builder.nms({boxes, scores, classes, back_maps, head.classes}, capacity));
}

}  // namespace foveal::vision
