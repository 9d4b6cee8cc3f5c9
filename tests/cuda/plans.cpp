#include "cuda/plans.h"

#include "ir/builder.h"
#include "support/random.h"
#include "support/rows.h"
#include "vision/detection_graph.h"

namespace foveal::test {

using namespace ir;

gpu::Properties card(int architecture) {
  constexpr int kKilobyte = 1024;
  switch (architecture) {
    case 61: return {"GTX 1080", 61, 20, 48 * kKilobyte, 96 * kKilobyte, 2048};
    case 75: return {"T4", 75, 40, 64 * kKilobyte, 64 * kKilobyte, 1024};
    case 86: return {"RTX 3080", 86, 68, 99 * kKilobyte, 100 * kKilobyte, 1536};
    case 90: return {"H100", 90, 132, 227 * kKilobyte, 228 * kKilobyte, 2048};
    default: return {"RTX 5080", 120, 84, 99 * kKilobyte, 100 * kKilobyte, 1536};
  }
}

Graph little_detector() {
  constexpr int64_t kClasses = 20;
  Graph graph;
  Builder builder(graph);
  Random random(1);
  const auto layer = [&](ValueId input, int64_t filters, int64_t size, int64_t stride, int64_t groups = 1) {
    const Slide slide = {size, stride, 1, size / 2, size / 2};
    const Tensor weights = random.reals({filters, builder.shape(input)[1] / groups, size, size}, -0.1F, 0.1F);
    const ValueId sums = builder.conv(input, weights, std::nullopt, {slide, slide}, groups);
    return builder.map(DType::f32, builder.shape(sums), [&](const Index& at) {
      return builder.load(sums, at) * apply(Fn::sigmoid, {builder.load(sums, at)});
    });
  };
  const ValueId stem = layer(builder.input("images", DType::f32, {2, 3, 160, 160}), 32, 3, 2);
  const ValueId body = layer(layer(stem, 64, 3, 2), 64, 3, 1, 64);
  const ValueId pooled = builder.pool(body, Pooling::max, {{5, 1, 1, 2, 2}, {5, 1, 1, 2, 2}});
  const ValueId head = layer(builder.concat({body, pooled}, 1), 4 + kClasses, 1, 1);
  const auto mix = [&](const Index& at, const Index& j) {
    return builder.load(head, {at[0], at[1], at[2], j[0]}) * builder.load(pooled, {at[0], at[1], j[0], at[3]});
  };
  const ValueId mixed = builder.reduce(Reducer::sum, DType::f32, builder.shape(head), {40}, mix);
  const ValueId attended = self_attention(builder, layer(standardised(builder, mixed, 1), 3 * (4 + kClasses), 1, 1), 1);
  builder.output("output", builder.reshape(attended, {2, 4 + kClasses, 1600}));
  vision::add_detection(graph, vision::recognise_head(graph, {}, {vision::Family::yolov8}), {.capacity = 300});
  return graph;
}

Graph bare_head(vision::Task task) {
  Graph graph;
  Builder builder(graph);
  const ValueId image = builder.input("images", DType::f32, {2, 3, 160, 160});
  builder.output("rows", builder.reshape(image, {2, 60, 1280}));
  if (task == vision::Task::segment) builder.output("prototypes", builder.reshape(image, {2, 48, 40, 40}));
  const vision::Head head = vision::recognise_head(graph, {}, {vision::Family::yolov8, task});
  vision::add_detection(graph, head, {.capacity = 400, .multi_label = task == vision::Task::obb});
  return graph;
}

Graph detector_from(const std::filesystem::path& model) {
  const auto file = importer::ModelFile::open(model);
  const importer::DeclaredPort& image = file.inputs().at(0);
  const int64_t size = image.shape->back() == importer::kDynamic ? 640 : image.shape->back();
  Graph graph = file.lower({{image.name, {1, 3, size, size}}});
  vision::add_detection(graph, vision::recognise_head(graph, file.metadata(), {}), {.capacity = 300});
  return graph;
}

}  // namespace foveal::test
