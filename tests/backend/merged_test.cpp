// Layers that a GPU's plan makes one convolution of.
#include "backend/harness.h"
#include "backend/layers.h"

namespace foveal::test {
namespace {

using enum Activation;

/// A CSP block after an enlargement, whose halves merge with their coarse shares, and a block with a shortcut.
void blocks_that_merge(Cases& cases) {
  Layers layers(cases, "blocks");
  const ValueId fine = layers.conv(cases.input({2, 3, 14, 10}), 24, square(3), silu);
  const ValueId coarse = layers.conv(fine, 16, square(3, 2), silu);
  const ValueId enlarged = cases.build.map(DType::f32, {2, 16, 14, 10}, [&](const Index& at) {
    return cases.build.load(coarse, {at[0], at[1], floor_div(at[2], 2), floor_div(at[3], 2)});
  });
  const ValueId both = cases.build.concat({enlarged, fine}, 1);
  const ValueId half = layers.conv(both, 16, square(1), silu);
  const ValueId deep = cases.combine(Fn::add, half, layers.conv(half, 16, square(3), silu));
  const ValueId x = layers.conv(cases.build.concat({deep, layers.conv(both, 24, square(1), silu)}, 1), 16, square(3));
  const ValueId block = layers.conv(layers.conv(x, 8, square(3), relu), 40, square(1));
  const ValueId sum = layers.activate(cases.combine(Fn::add, block, layers.conv(x, 40, square(1))), relu);
  layers.expect(layers.conv(sum, 8, square(3)));
}

TEST_P(Convolution, MergedLayers) {
  if (!GetParam().gpu) GTEST_SKIP() << "the CPU keeps layers apart";
  ir::Target target = backend_->target();
  target.join_from_pixels = 1;
  for_each_draw(blocks_that_merge, [&](const Cases& cases, const std::vector<Tensor>& expected) {
    Compiled compiled(*backend_, cases, target);
    EXPECT_EQ(compiled.program().plan().working_ops().size(), 9) << "of 12";
    compiled.compare(compiled.run(cases.inputs, {}, {memories().back()}), expected);
  });
}

}  // namespace
}  // namespace foveal::test
