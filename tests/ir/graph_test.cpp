#include <gtest/gtest.h>

#include "ir/builder.h"
#include "support/compare.h"
#include "support/errors.h"

namespace foveal::ir {
namespace {

class Building : public testing::Test {
 protected:
  static testing::AssertionResult refused(std::string_view words, const std::function<void()>& action) {
    return test::fails(ErrorKind::model, words, action);
  }

  Graph graph;
  Builder build{graph};
  ValueId x = build.input("x", DType::f32, {1, 4, 5, 6});
};

TEST_F(Building, FoldsOpsOnConstants) {
  const ValueId table = build.constant(Tensor::of<float>(DType::f32, {2, 3}, {1, 2, 3, 4, 5, 6}));
  const ValueId turned = build.transpose(table, {1, 0});
  const ValueId sums = build.reduce(Reducer::sum, DType::f32, {3}, {2}, [&](const Index& at, const Index& over) {
    return build.load(turned, {at[0], over[0]});
  });
  EXPECT_TRUE(graph.ops.empty());
  const Tensor expected = Tensor::of<float>(DType::f32, {3}, {5, 7, 9});
  EXPECT_EQ(test::mismatch(build.constant_of(sums).value_or(Tensor()), expected), std::nullopt);
  EXPECT_EQ(build.load(table, {integer(1), integer(0)}), real(4));
}

TEST_F(Building, LeavesAHugeBroadcastOfAConstantAsAnOp) {
  const ValueId filled = build.map(DType::f32, {1 << 15, 1 << 15}, [](const Index&) { return real(1); });
  EXPECT_FALSE(build.constant_of(filled));
}

TEST_F(Building, GivesWindowsTheirShapes) {
  const Window halving{{2, 2}, {3, 2, 1, 1, 1}};
  EXPECT_EQ(build.shape(build.pool(x, Pooling::max, halving)), (Shape{1, 4, 2, 3}));
  EXPECT_EQ(build.shape(build.pool(x, Pooling::max, halving, true)), (Shape{1, 4, 3, 4}));
  const Window dilated{{3, 1, 2}, {1, 4}};
  EXPECT_EQ(build.shape(build.conv(x, Tensor(DType::f32, {6, 2, 3, 1}), {}, dilated, 2)), (Shape{1, 6, 1, 2}));
}

TEST_F(Building, RefusesWindowsThatDoNotFit) {
  const Tensor weights(DType::f32, {8, 4, 1, 1});
  EXPECT_TRUE(refused("8x4x1x1 in 2 group(s)", [&] { build.conv(x, weights, {}, {}, 2); }));
  EXPECT_TRUE(refused("in 0 group(s)", [&] { build.conv(x, weights, {}, {}, 0); }));
  EXPECT_TRUE(refused("3 biases", [&] { build.conv(x, weights, Tensor(DType::f32, {3}), {}); }));
  EXPECT_TRUE(refused("spans 7", [&] { build.pool(x, Pooling::max, {{7}, {1}}); }));
  EXPECT_TRUE(refused("stride 0", [&] { build.pool(x, Pooling::max, {{1, 0}, {1}}); }));
  EXPECT_TRUE(refused("NCHW", [&] { build.pool(build.reshape(x, {4, 30}), Pooling::max, {}); }));
}

TEST_F(Building, RefusesShapesThatDoNotFit) {
  EXPECT_TRUE(refused("cannot reshape 1x4x5x6 to 7x17", [&] { build.reshape(x, {7, 17}); }));
  EXPECT_TRUE(refused("permutation", [&] { build.transpose(x, {0, 1, 1, 2}); }));
  EXPECT_TRUE(refused("permutation", [&] { build.transpose(x, {0, 1, 2, -1}); }));
  EXPECT_TRUE(refused("leave an axis of 6", [&] { build.slice(x, 3, 2, 3, 2); }));
  EXPECT_TRUE(refused("no axis 4", [&] { build.slice(x, 4, 0, 1); }));
  EXPECT_TRUE(refused("concatenated", [&] { build.concat({x, build.slice(x, 2, 0, 2)}, 1); }));
  EXPECT_TRUE(refused("concatenated", [&] { build.concat({x, build.input("y", DType::i32, {1, 4, 5, 6})}, 1); }));
  EXPECT_TRUE(refused("nothing to concatenate", [&] { build.concat({}, 0); }));
  EXPECT_TRUE(refused("Nx3xHxW", [&] { build.feed_from_frames(x, {}); }));
  EXPECT_TRUE(refused("do not broadcast", [&] { broadcast_shapes({2, 3}, {2}); }));
  EXPECT_EQ(broadcast_shapes({3, 1}, {2, 1, 4}), (Shape{2, 3, 4}));
}

/// A sound graph of a Conv, a Map and a Concat, for each test to break.
class Verifier : public Building {
 protected:
  Verifier() {
    build.begin_node({"first", "Conv"});
    const ValueId conv = build.conv(x, Tensor(DType::f32, {8, 4, 1, 1}), {}, {});
    const ValueId twice =
        build.map(DType::f32, build.shape(conv), [&](const Index& at) { return build.load(conv, at) * real(2); });
    build.output("y", build.concat({x, twice}, 1));
  }

  testing::AssertionResult breaks(std::string_view rule, const std::function<void(Graph&)>& damage) const {
    Graph broken = graph;
    damage(broken);
    return test::fails(ErrorKind::internal, rule, [&] { verify(broken); });
  }

  testing::AssertionResult body_breaks(std::string_view rule, const Expr& body) const {
    return breaks(rule, [&](Graph& g) { g.ops[1].primitive = Map{body}; });
  }
};

TEST_F(Verifier, AcceptsASoundGraph) { EXPECT_NO_THROW(verify(graph)); }

TEST_F(Verifier, RefusesABrokenFlowOfValues) {
  EXPECT_TRUE(breaks("written before it is read", [](Graph& g) { std::swap(g.ops[0], g.ops[1]); }));
  EXPECT_TRUE(breaks("written before it is read", [](Graph& g) { g.ops[0].as<Conv>()->input = 99; }));
  EXPECT_TRUE(breaks("written once", [](Graph& g) { g.ops.push_back(g.ops[0]); }));
  EXPECT_TRUE(breaks("has an output", [](Graph& g) { g.ops[0].outputs.clear(); }));
  EXPECT_TRUE(breaks("each output is written", [](Graph& g) { g.ops.pop_back(); }));
  EXPECT_TRUE(breaks("a value of its own", [](Graph& g) { g.inputs.push_back(g.inputs[0]); }));
}

TEST_F(Verifier, RefusesBrokenExpressions) {
  EXPECT_TRUE(body_breaks("only an epilogue", accumulator()));
  EXPECT_TRUE(body_breaks("its output's kind", integer(1)));
  EXPECT_TRUE(body_breaks("its axis's extent", apply(Fn::to_real, {index(1, 4)})));
  EXPECT_TRUE(body_breaks("its axis's extent", apply(Fn::to_real, {index(4, 2)})));
  EXPECT_TRUE(body_breaks("rank and kind", graph.load(x, {integer(0)})));
  EXPECT_TRUE(body_breaks("rank and kind", apply(Fn::to_real, {load(x, DType::i32, Index(4, integer(0)))})));
}

TEST_F(Verifier, RefusesBrokenShapesAndNamesTheNode) {
  EXPECT_TRUE(breaks("Conv 'first' breaks", [](Graph& g) { g.ops[0].as<Conv>()->groups = 2; }));
  EXPECT_TRUE(breaks("a bias for each", [](Graph& g) { g.ops[0].as<Conv>()->bias = Tensor(DType::f32, {4}); }));
  EXPECT_TRUE(breaks("fill it", [](Graph& g) { g.ops[2].as<Concat>()->pieces.pop_back(); }));
  EXPECT_TRUE(breaks("fit together", [](Graph& g) { g[g.ops[1].output()].dtype = DType::f16; }));
}

}  // namespace
}  // namespace foveal::ir
