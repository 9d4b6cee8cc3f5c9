// Chains of reshapes, transposes and slices must end as stride patterns, or they would cost a copy.
#include <gtest/gtest.h>

#include "ir/builder.h"
#include "support/random.h"

namespace foveal::ir {
namespace {

class Views : public testing::Test {
 protected:
  ValueId start(const Shape& shape) {
    graph = {};
    return build.input("x", DType::f32, shape);
  }

  /// Where the end of the chain reads the input.
  Expr address() const {
    Index at = indices(graph.values.back().shape);
    for (size_t i = graph.ops.size(); i-- > 0;) at = position_of(substitute(graph.ops[i].as<Map>()->body, at));
    return dot(at, dense_strides(graph[0].shape));
  }

  void expect_strides(const Strides& strides, int64_t offset = 0) const {
    const auto affine = as_affine(address(), strides.size());
    ASSERT_TRUE(affine) << to_string(address());
    EXPECT_EQ(affine.value_or(Affine{}).strides, strides);
    EXPECT_EQ(affine.value_or(Affine{}).offset, offset);
  }

  /// The factors, dealt out to `rank` axes.
  Shape random_shape(const Shape& factors, int64_t rank) {
    Shape shape(static_cast<size_t>(rank), 1);
    for (const int64_t factor : factors) shape[random.bits() % shape.size()] *= factor;
    return shape;
  }

  test::Random random{1};
  Graph graph;
  Builder build{graph};
};

TEST_F(Views, AnyReshapeIsTheIdentity) {
  for (int round = 0; round < 500; ++round) {
    const Shape factors = {2, 2, 3, random.integer(2, 7), random.integer(1, 5)};
    const Shape shape = random_shape(factors, random.integer(1, 5));
    build.reshape(start(random_shape(factors, random.integer(1, 5))), shape);
    ASSERT_EQ(to_string(address()), to_string(dot(indices(shape), dense_strides(shape)))) << to_string(graph);
  }
}

TEST_F(Views, ATransposeThatIsUndoneAfterAReshapeIsTheIdentity) {
  for (int round = 0; round < 500; ++round) {
    const Shape factors = {2, 2, 3, random.integer(2, 7), random.integer(1, 5)};
    const Shape shape = random_shape(factors, 4);
    std::vector<int> order = {0, 1, 2, 3};
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random.bits() % (i + 1)]);
    std::vector<int> back(order.size());
    for (size_t i = 0; i < order.size(); ++i) back[static_cast<size_t>(order[i])] = static_cast<int>(i);

    const ValueId turned = build.transpose(start(shape), order);
    const ValueId merged = build.reshape(turned, {element_count(shape)});
    build.transpose(build.reshape(merged, build.shape(turned)), back);
    ASSERT_EQ(to_string(address()), to_string(dot(indices(shape), dense_strides(shape)))) << to_string(graph);
  }
}

TEST_F(Views, AttentionHeadsAreStrides) {
  const ValueId heads = build.transpose(build.reshape(start({2, 50, 96}), {2, 50, 3, 4, 8}), {2, 0, 3, 1, 4});
  build.reshape(build.slice(heads, 0, 1, 1), {2, 4, 50, 8});
  expect_strides({4800, 8, 96, 1}, 32);
}

TEST_F(Views, PixelsAsTokensAreStrides) {
  build.transpose(build.reshape(start({2, 16, 5, 7}), {2, 16, 35}), {0, 2, 1});
  expect_strides({560, 1, 35});
}

TEST_F(Views, SlicesOfSlicesAreStrides) {
  build.slice(build.slice(start({4, 20}), 1, 1, 9, 2), 1, 8, 3, -3);
  expect_strides({20, -6}, 17);
}

TEST_F(Views, AChannelShuffleIsNot) {
  build.reshape(build.transpose(build.reshape(start({6, 5}), {2, 3, 5}), {1, 0, 2}), {6, 5});
  EXPECT_FALSE(as_affine(address(), 2));
}

}  // namespace
}  // namespace foveal::ir
