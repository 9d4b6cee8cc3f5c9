#include "vision/detection_graph.h"

#include "ir/builder.h"

namespace foveal::vision {
namespace {

using ir::Expr;
using ir::Index;
using ir::ValueId;

/// Returns the back maps.
ValueId feed_network(ir::Builder& builder, const Conventions& conventions, bool bgr) {
  ir::Graph& graph = builder.graph();
  const ValueId input = graph.inputs.front().value;
  ir::Resample resample{.fit = conventions.fit, .bgr = bgr};
  if (is_real(graph[input].dtype)) {
    graph[input].dtype = DType::f32;  // FP16 at the file's ports binds no one once they are inside the graph
    resample.deviation.fill(conventions.pixel_divisor);
    return builder.feed_from_frames(input, resample);
  }

  // A network that takes bytes scales them itself.
  const Shape shape = builder.shape(input);
  graph.inputs.clear();
  const ValueId pixels = builder.input("pixels", DType::f32, shape);
  const Expr bytes = ir::apply(ir::Fn::to_integer, {builder.load(pixels, ir::indices(shape))});
  graph.ops.insert(graph.ops.begin(), {ir::Map{min(max(bytes, ir::integer(0)), ir::integer(UINT8_MAX))}, {input}});
  return builder.feed_from_frames(pixels, resample);
}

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

void add_detection(ir::Graph& graph, const Head& head, bool bgr, int64_t capacity) {
  const Conventions& conventions = conventions_of(head.family);
  const Shape input = graph[graph.inputs.front().value].shape;
  const ValueId rows = graph.outputs.front().value;
  if (!graph[rows].constant) graph[rows].dtype = DType::f32;
  graph.outputs.clear();

  ir::Builder builder(graph);
  const ValueId back_maps = feed_network(builder, conventions, bgr);
  const auto field = [&](const Index& at, const Expr& place) {
    return builder.load(rows, conventions.anchors_last ? Index{at[0], place, at[1]} : Index{at[0], at[1], place});
  };

  const ValueId grid = conventions.on_grid ? builder.constant(grid_of(head, input)) : -1;
  const ValueId boxes = builder.map(DType::f32, {input[0], head.anchors, 4}, [&](const Index& at) {
    const Expr axis = floor_mod(at[2], 2);
    Expr centre = field(at, axis);
    Expr size = field(at, axis + 2);
    if (conventions.on_grid) {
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
