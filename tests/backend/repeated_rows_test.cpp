// Networks on letterboxed frames, whose padding the CPU computes for one row only.
#include "backend/cpu/repeated_rows.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/frames.h"
#include "backend/harness.h"
#include "backend/layers.h"
#include "ir/evaluate.h"
#include "passes/pipeline.h"

namespace foveal::test {
namespace {

constexpr ir::Resample kLetterbox = {.mean = {128, 128, 128}, .deviation = {64, 64, 64}};

/// Each head ends in a convolution, which would copy rows that its input wrongly passed for alike.
void add_layers_after_letterbox(Cases& cases) {
  using enum Activation;
  ir::Builder& build = cases.build;
  const ValueId image = build.input("image", DType::f32, {2, 3, 144, 32});
  const auto head = [&](const char* description, const std::function<ValueId(Layers&, ValueId)>& body) {
    Layers layers(cases, description);
    layers.expect(layers.conv(body(layers, layers.conv(image, 16, square(3, 2), silu)), 8, square(3)));
  };
  head("split, bottleneck, concat", [&](Layers& layers, ValueId x) {
    const ValueId both = layers.conv(x, 32, square(1), silu);
    const ValueId right = build.slice(both, 1, 16, 16);
    const ValueId deep = cases.combine(Fn::add, right, layers.conv(right, 16, square(3), silu));
    return layers.conv(build.concat({both, deep}, 1), 16, square(3, 2), relu);
  });
  head("a residual with narrower bands", [&](Layers& layers, ValueId x) {
    const ValueId wide = layers.conv(x, 16, square(7), relu, 16);
    return cases.combine(Fn::add, layers.conv(x, 16, square(1), relu), wide);
  });
  head("uneven padding, dilation, a pool and an epilogue that is not fused", [&](Layers& layers, ValueId x) {
    const ir::Window window = {.y = {.size = 3, .dilation = 3, .pad_before = 5, .pad_after = 1}};
    return build.pool(layers.conv(x, 8, window, mish), ir::Pooling::max, square(3, 2));
  });
  head("an addend for each row", [&](Layers&, ValueId x) {
    return cases.combine(Fn::add, x, build.constant(cases.random.reals({72, 1}, -1, 1)));
  });
  head("rows further down", [&](Layers&, ValueId x) { return build.slice(x, 2, 9, 60); });
  head("rows in reverse", [&](Layers&, ValueId x) { return build.slice(x, 2, 71, 72, -1); });
  head("images in reverse", [&](Layers&, ValueId x) { return build.slice(x, 0, 1, 2, -1); });
  head("rows for columns", [&](Layers&, ValueId x) { return build.transpose(x, {0, 1, 3, 2}); });
  head("one image above another", [&](Layers& layers, ValueId x) {
    return build.concat({x, layers.conv(x, 16, square(1), relu)}, 2);
  });
  build.feed_from_frames(image, kLetterbox);
}

TEST_P(Convolution, LayersAfterALetterbox) {
  Cases cases(1);
  add_layers_after_letterbox(cases);
  Compiled compiled(*backend_, cases);
  for (const std::vector<FrameSpec>& specs : {std::vector<FrameSpec>{{64, 37}, {16, 51}}, {{9, 99}, {300, 1}}}) {
    const Frames frames(*backend_, cases.random, specs);
    compiled.compare(compiled.run({}, {frames.placed()}), ir::evaluate(cases.graph, {}, {frames.on_host()}));
  }
}

TEST(RepeatedRows, SpareAllButTheFirstOfEachBand) {
  using backend::cpu::Interval;
  Cases cases(1);
  Layers layers(cases, "stem");
  const ValueId image = cases.build.input("image", DType::f32, {1, 3, 64, 64});
  layers.expect(layers.conv(layers.conv(layers.conv(image, 16, square(3, 2)), 16, square(5)), 4, square(1)));
  cases.build.feed_from_frames(image, kLetterbox);
  const auto cpu = backend::cpu::open({});
  const ir::Plan plan = passes::make_plan(cases.graph, cpu->target());
  backend::cpu::RepeatedRows repeated(plan);
  const auto spare_rows = [&](size_t step, int64_t width) {
    std::vector<Interval> rows;
    for (const Interval pixels : repeated.spare_in(step).intervals) {
      rows.push_back({pixels.first / width, pixels.end / width});
    }
    return rows;
  };

  const Frames frames(*cpu, cases.random, {{128, 48}});  // in rows 20 to 43
  repeated.find(frames.on_host());
  EXPECT_EQ(spare_rows(0, 64), (std::vector<Interval>{{1, 20}, {45, 64}}));
  EXPECT_EQ(spare_rows(1, 32), (std::vector<Interval>{{2, 10}, {24, 32}}));
  EXPECT_EQ(spare_rows(2, 32), (std::vector<Interval>{{4, 8}, {26, 30}}));

  repeated.find({});
  EXPECT_TRUE(spare_rows(1, 32).empty());
}

}  // namespace
}  // namespace foveal::test
