#include <algorithm>
#include <set>

#include "ir/precision.h"
#include "passes/net.h"

namespace foveal::test {
namespace {

using namespace ir;

class Fusion : public testing::TestWithParam<std::string> {
 protected:
  /// The primitives that run, once the plan has proved right.
  std::string steps() {
    plan = net.plan(target);
    EXPECT_TRUE(computes(plan, target, net));
    std::string names;
    for (const Step& step : plan.steps) {
      names += fmt::format("{}{}", names.empty() ? "" : " ", name_of(plan.op(step).primitive));
    }
    return names;
  }

  void allow_joining() {
    target.can_join = [](const Conv&, const Conv&) { return true; };
    target.join_from_pixels = 30;
  }

  /// Ports are dense NCHW, so a copy stands between them and most Convs. One channel needs none.
  ValueId stem(int64_t channels) { return net.conv(net.input({1, 1, 6, 5}), channels); }
  void head(ValueId x) { net.output(net.conv(x, 1)); }

  bool on_cpu = GetParam() == "cpu";
  Target target = on_cpu ? cpu_like() : gpu_like(GetParam() == "gpu_fp16");
  Net net;
  Plan plan;
};

INSTANTIATE_TEST_SUITE_P(, Fusion, testing::Values("cpu", "gpu_fp32", "gpu_fp16"),
                         [](const auto& tested) { return tested.param; });

TEST_P(Fusion, APointwiseLayerJoinsTheLayerThatOnlyItReads) {
  allow_joining();
  const ValueId x = stem(8);
  const ValueId mixed = net.binary(Fn::add, net.conv(net.silu(net.conv(x, 8)), 8, 1), x);
  head(net.conv(net.silu(mixed), 8, 1));
  EXPECT_EQ(steps(), target.half_storage ? "Conv Conv Conv Conv" : "Conv Conv Conv Conv Conv") << "pairs, not chains";
}

TEST_P(Fusion, LayersStayApartWhereTheResultBetweenThemIsNeededOrSmall) {
  allow_joining();
  const ValueId shared = stem(8);
  const ValueId residual = net.binary(Fn::add, net.conv(net.conv(shared, 8, 1), 8), shared);
  head(net.conv(net.conv(net.conv(residual, 8, 1), 8, 3, 2), 8, 1));
  EXPECT_EQ(steps(), "Conv Conv Conv Conv Conv Conv Conv");
}

TEST_P(Fusion, OnlyAnFp16PlanJoinsLayersThoughTheModelRoundsBetweenThem) {
  allow_joining();
  const ValueId x = stem(8);
  const auto element = [&](const Index& at) { return apply(Fn::tanh, {net.build.load(x, at)}); };
  head(net.conv(net.build.map(DType::f16, net.build.shape(x), element), 12, 1));
  plan = net.plan(target);
  EXPECT_EQ(plan.working_ops().size() - plan.steps.size(), target.half_storage ? 1 : 0);
}

TEST_P(Fusion, JoinedLayersKeepTheResultsOfRandomNetworks) {
  allow_joining();
  target.join_from_pixels = 1;
  size_t joined = 0;
  for (uint64_t seed = 1; seed <= 400; ++seed) {
    Net drawn(seed);
    add_random_layers(drawn, 1, 12);
    plan = drawn.plan(target);
    EXPECT_TRUE(computes(plan, target, drawn)) << seed;
    joined += plan.working_ops().size() - plan.steps.size();
  }
  EXPECT_EQ(joined > 0, target.half_storage);
}

TEST_P(Fusion, KeptNodesMeetNoFp16AndChangeNoOtherPrecision) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Net grown(seed);
    add_random_layers(grown, 1, static_cast<int>(grown.random.integer(1, 14)));
    for (Op& op : grown.graph.ops) {
      op.origins = {static_cast<int>(grown.graph.origins.size())};
      grown.graph.origins.emplace_back();
    }
    const std::string without = to_string(grown.plan(target).graph);
    for (Origin& node : grown.graph.origins) node.keeps_fp32 = grown.random.integer(0, 3) == 0;
    plan = grown.plan(target);
    if (!target.half_storage) {
      ASSERT_EQ(to_string(plan.graph), without);
      continue;
    }
    ASSERT_TRUE(computes(plan, target, grown));
    for (const Op& op : plan.graph.ops) {
      if (!keeps_fp32(plan.graph, op)) continue;
      for (const ValueId id : inputs_of(op)) EXPECT_NE(plan.graph[id].dtype, DType::f16);
      EXPECT_NE(plan.graph[op.output()].dtype, DType::f16);
    }
  }
}

TEST_P(Fusion, RandomNetworksKeepTheirResults) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Net grown(seed);
    add_random_layers(grown, grown.random.integer(1, 2), static_cast<int>(grown.random.integer(1, 14)));
    ASSERT_TRUE(computes(grown.plan(target), target, grown));
  }
}

TEST_P(Fusion, NormalisationActivationAndResidualRideInTheConv) {
  const ValueId x = stem(8);
  head(net.binary(Fn::add, net.silu(net.batch_norm(net.conv(x, 8))), x));
  ASSERT_EQ(steps(), "Conv Conv Conv");
  EXPECT_EQ(loads(plan.op(plan.steps[1]).as<Conv>()->epilogue).size(), 1) << "the scales are in the weights";
}

TEST_P(Fusion, AResidualRidesInTheConvAcrossTransposes) {
  const ValueId x = stem(8);
  const ValueId rows = net.build.reshape(net.build.transpose(x, {0, 2, 3, 1}), {30, 8, 1, 1});
  const ValueId mixed = net.build.transpose(net.build.reshape(net.conv(rows, 8, 1), {1, 6, 5, 8}), {0, 3, 1, 2});
  head(net.binary(Fn::add, net.unary(Fn::tanh, mixed), x));
  EXPECT_EQ(steps(), "Conv Conv Conv");
}

TEST_P(Fusion, ANormalisationWrittenOutIsOneStep) {
  head(net.silu(standardised(net.build, stem(24), 1)));
  EXPECT_EQ(steps() == "Conv RowMap Conv", !on_cpu) << steps();
}

TEST_P(Fusion, AttentionReadsAndWritesLayersInPlace) {
  head(self_attention(net.build, stem(48), 2));
  EXPECT_EQ(steps() == "Conv Attention Conv", target.half_storage) << steps();
}

TEST_P(Fusion, ASoftmaxOverTheQueriesIsNoAttention) {
  const ValueId queries = net.input({1, 2, 20, 8});
  const ValueId scores = matrix_product(net.build, queries, net.input({1, 2, 8, 20}));
  net.output(matrix_product(net.build, net.softmax(scores, 2), net.input({1, 2, 20, 8})));
  EXPECT_EQ(steps().find("Attention"), std::string::npos);
}

TEST_P(Fusion, AStepRemembersItsNodes) {
  net.build.begin_node({"a", "Conv"});
  ValueId x = stem(1);
  net.build.begin_node({"b", "BatchNormalization"});
  x = net.batch_norm(x);
  net.build.begin_node({"c", "Tanh"});
  net.output(net.unary(Fn::tanh, x));
  ASSERT_EQ(steps(), "Conv");
  EXPECT_EQ(plan.op(plan.steps[0]).origins, (std::vector{0, 1, 2}));
}

TEST_P(Fusion, ARefusedEpilogueIsAStep) {
  target.accepts_epilogue = [](const Graph&, const Expr& epilogue, const Index&) { return loads(epilogue).empty(); };
  const ValueId x = stem(8);
  head(net.binary(Fn::add, net.silu(net.conv(x, 8)), x));
  EXPECT_EQ(steps(), "Conv Conv Map Conv");
}

TEST_P(Fusion, AResultThatOthersReadKeepsItsValue) {
  const ValueId x = stem(8);
  head(net.batch_norm(x));
  head(x);
  EXPECT_EQ(steps(), "Conv Map Conv Conv");
}

TEST_P(Fusion, SplitAndConcatCostNothing) {
  const ValueId x = net.silu(stem(16));
  const ValueId first = net.build.slice(x, 1, 0, 8);
  const ValueId second = net.build.slice(x, 1, 8, 8);
  const ValueId inner = net.binary(Fn::add, net.silu(net.conv(net.silu(net.conv(second, 8)), 8)), second);
  head(net.build.concat({first, second, inner}, 1));
  EXPECT_EQ(steps(), "Conv Conv Conv Conv");
}

TEST_P(Fusion, PoolsWriteIntoTheirConcat) {
  const ValueId x = stem(8);
  const ValueId once = net.max_pool(x);
  head(net.build.concat({x, once, net.max_pool(once)}, 1));
  EXPECT_EQ(steps(), "Conv Pool Pool Conv");
}

TEST_P(Fusion, AValueInTwoConcatsIsCopiedOnce) {
  const ValueId x = stem(8);
  const ValueId y = net.conv(net.build.concat({x, net.conv(x, 8)}, 1), 8);
  head(net.build.concat({y, x}, 1));
  const std::string names = steps();
  EXPECT_EQ(std::ranges::count(names, 'M'), 1) << names;
  EXPECT_EQ(plan.steps.size(), 5);
}

TEST_P(Fusion, UpsamplingWritesIntoItsConcat) {
  const ValueId x = net.conv(net.input({1, 1, 6, 4}), 8);
  head(net.build.concat({net.upsample(net.conv(x, 8, 3, 2)), x}, 1));
  EXPECT_EQ(steps(), "Conv Conv Map Conv");
}

TEST_P(Fusion, ACoarseMapIsMixedBeforeItIsEnlarged) {
  const ValueId x = net.conv(net.input({2, 1, 6, 4}), 8);
  const ValueId joined = net.build.concat({x, net.upsample(net.conv(x, 16, 3, 2)), net.conv(x, 8)}, 1);
  head(net.build.concat({net.silu(net.conv(joined, 8, 1)), net.conv(joined, 12, 1)}, 1));
  EXPECT_EQ(steps(), on_cpu ? "Conv Conv Conv Conv Conv Conv Conv Conv" : "Conv Conv Conv Conv Conv Conv Conv")
      << "a GPU computes both coarse shares at once";
}

TEST_P(Fusion, ACoarseMapIsEnlargedOnceIfAWindowReadsItToo) {
  const ValueId x = net.conv(net.input({1, 1, 6, 4}), 8);
  const ValueId joined = net.build.concat({net.upsample(net.conv(x, 8, 3, 2)), x}, 1);
  head(net.build.concat({net.conv(joined, 8, 1), net.conv(joined, 8, 3)}, 1));
  EXPECT_EQ(steps(), "Conv Conv Map Conv Conv Conv");
}

TEST_P(Fusion, AWindowKeepsChannelsLastWhenItsReaderWantsAnotherAxis) {
  head(net.build.transpose(net.max_pool(stem(8)), {0, 3, 1, 2}));
  EXPECT_EQ(steps(), "Conv Pool Map Conv");
}

TEST_P(Fusion, AChainOfMapsIsOneStep) {
  const ValueId x = net.build.transpose(net.silu(net.input({4, 6, 5})), {2, 0, 1});
  net.output(net.unary(Fn::tanh, net.build.slice(net.build.reshape(x, {10, 12}), 1, 1, 5, 2)));
  EXPECT_EQ(steps(), "Map");
}

TEST_P(Fusion, ALongChainTakesFewStepsThatRememberItsNodes) {
  const ValueId first = net.input({6, 5});
  ValueId x = first;
  for (int link = 0; link < 100; ++link) {
    net.build.begin_node({"link", "Add"});
    x = net.binary(Fn::add, net.unary(Fn::tanh, x), first);
  }
  net.output(x);
  EXPECT_EQ(steps(), "Map Map Map") << "the links that fuse_maps joins, the longest step, and the rest";
  std::set<int> nodes;
  for (const Step& step : plan.steps) nodes.insert(plan.op(step).origins.begin(), plan.op(step).origins.end());
  EXPECT_EQ(nodes.size(), 100);
}

TEST_P(Fusion, LongChainsWithBranchesAndMovesKeepTheirResults) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Net grown(seed);
    ValueId x = grown.input({5, 5});
    for (int link = 0; link < 80; ++link) {
      const ValueId next = grown.unary(Fn::tanh, x);
      const auto and_turned = [&](const Index& at) {
        return grown.build.load(next, at) - grown.build.load(next, {at[1], at[0]}) * real(0.5F);
      };
      switch (grown.random.integer(0, 30)) {
        case 0: x = grown.build.transpose(next, {1, 0}); break;
        case 1: x = grown.binary(Fn::add, next, x); break;
        case 2: x = grown.build.map(DType::f32, {5, 5}, and_turned); break;
        case 3: grown.output(x = next); break;
        default: x = next;
      }
    }
    grown.output(x);
    ASSERT_TRUE(computes(grown.plan(target), target, grown));
  }
}

/// Each side of a box is the mean of a softmax over 16 bins.
TEST_P(Fusion, ASoftmaxBoxHeadTakesFewSteps) {
  const ValueId bins = net.build.transpose(net.build.reshape(stem(64), {1, 4, 16, 30}), {0, 2, 1, 3});
  const ValueId sides = net.build.reshape(net.conv(net.softmax(bins, 1), 1, 1), {1, 4, 30});
  const ValueId before = net.build.slice(sides, 1, 0, 2);
  const ValueId after = net.build.slice(sides, 1, 2, 2);
  net.output(net.build.concat({net.binary(Fn::sub, after, before), net.binary(Fn::add, after, before)}, 1));
  EXPECT_EQ(steps(), on_cpu ? "Conv Reduce Reduce Reduce Map Map" : "Conv Map");
  for (const Step& step : plan.steps) EXPECT_EQ(plan.graph[plan.op(step).output()].dtype, DType::f32);
}

}  // namespace
}  // namespace foveal::test
