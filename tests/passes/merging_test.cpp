// Layers that become one Conv: siblings, a shortcut and its block, and an activation after a Concat.
#include <algorithm>

#include "passes/net.h"

namespace foveal::test {
namespace {

using namespace ir;

class Merging : public testing::TestWithParam<bool> {
 protected:
  /// The channels that each step writes, once the plan has proved right.
  std::vector<int64_t> steps() {
    plan = net.plan(target);
    EXPECT_TRUE(computes(plan, target, net));
    std::vector<int64_t> channels;
    for (const Step& step : plan.steps) channels.push_back(plan.graph[plan.op(step).output()].shape[1]);
    return channels;
  }

  ValueId mix(ValueId x, int64_t channels) { return net.silu(net.conv(x, channels, 1)); }
  void head(ValueId x) { net.output(net.conv(x, 1)); }

  using Steps = std::vector<int64_t>;
  Target target = gpu_like(GetParam());
  Net net;
  ValueId stem = net.conv(net.input({2, 1, 6, 4}), 16);
  Plan plan;
};

INSTANTIATE_TEST_SUITE_P(, Merging, testing::Bool(), [](const auto& entry) { return entry.param ? "fp16" : "fp32"; });

TEST_P(Merging, BothHalvesOfABlockAreOneStepAndNeedNoCopy) {
  const ValueId first = mix(stem, 8);
  const ValueId deep = net.binary(Fn::add, net.conv(first, 8), first);
  head(net.build.concat({deep, mix(stem, 12)}, 1));
  EXPECT_EQ(steps(), (Steps{16, 20, 8, 1}));
}

TEST_P(Merging, ASiblingMayBeTheFirstPieceOfAConcat) {
  const ValueId direct = mix(stem, 8);
  const ValueId narrow = net.conv(mix(stem, 4), 5);
  head(net.build.concat({direct, narrow, net.conv(mix(stem, 12), 7)}, 1));
  EXPECT_EQ(steps(), (Steps{16, 24, 5, 7, 1}));
}

TEST_P(Merging, SiblingsStayApartWhereAResultWouldNeedACopy) {
  const ValueId deep = net.conv(mix(stem, 8), 5);
  const ValueId middle = mix(stem, 12);
  head(net.build.concat({deep, middle, net.conv(stem, 7)}, 1));
  net.output(mix(stem, 4));
  EXPECT_EQ(steps(), (Steps{16, 8, 5, 12, 7, 1, 4}));
}

TEST_P(Merging, SiblingsStayApartWithOtherEpiloguesWindowsOrOddFilters) {
  head(mix(stem, 8));
  head(net.conv(stem, 12, 1));
  head(net.silu(net.conv(stem, 4)));
  head(mix(stem, 7));
  head(net.binary(Fn::mul, mix(stem, 8), net.input({1, 8, 1, 1})));
  head(net.binary(Fn::mul, mix(stem, 8), net.input({1, 8, 1, 1})));
  EXPECT_EQ(steps(), (Steps{16, 8, 1, 12, 1, 4, 1, 7, 1, 8, 1, 8, 1}));
}

TEST_P(Merging, SiblingsStayApartIfTheyLoadIntegersByChannel) {
  net.inputs.push_back(net.random.integers(DType::i32, {1, 16}, -3, 3));
  const ValueId table = net.build.input("table", DType::i32, {1, 16});
  for (int i = 0; i < 2; ++i) {
    const ValueId x = net.conv(stem, 8, 1);
    head(net.build.map(DType::f32, net.build.shape(x), [&](const Index& at) {
      const Expr step = net.build.load(table, {integer(0), at[1]}) - net.build.load(table, {integer(0), at[1] + 8});
      return net.build.load(x, at) + apply(Fn::to_real, {step});
    }));
  }
  EXPECT_EQ(steps(), (Steps{16, 8, 1, 8, 1}));
}

TEST_P(Merging, SiblingsTakeTheirCoarseSharesAlong) {
  const ValueId joined = net.build.concat({net.upsample(net.conv(stem, 8, 3, 2)), stem}, 1);
  const ValueId deep = net.conv(mix(joined, 8), 5);
  head(net.build.concat({deep, mix(joined, 12)}, 1));
  EXPECT_EQ(steps(), (Steps{16, 8, 20, 20, 5, 1}));
}

TEST_P(Merging, AMergedStepNamesEachLayerAndAKeptOneStaysOut) {
  for (const char* name : {"a", "b", "kept"}) {
    net.build.begin_node({.name = name, .type = "Conv", .keeps_fp32 = name[0] == 'k'});
    const ValueId x = mix(stem, 8);
    net.build.begin_node({"head", "Conv"});
    head(x);
  }
  steps();
  EXPECT_EQ(describe(plan.graph, plan.op(plan.steps[target.half_storage ? 2 : 1])),
            target.half_storage ? "Conv 'a' or Conv 'b'" : "Conv 'a' or Conv 'b' or Conv 'kept'");
}

TEST_P(Merging, AShortcutsLayerJoinsTheBlocksLastWhereThereAreManyPixels) {
  const ValueId shortcut = net.conv(stem, 20, 1);
  head(net.silu(net.binary(Fn::add, net.conv(net.conv(stem, 8), 20, 1), shortcut)));
  target.join_from_pixels = 48;
  EXPECT_EQ(steps(), (Steps{16, 8, 20, 1}));
  target.join_from_pixels = 49;
  EXPECT_EQ(steps(), (Steps{16, 20, 8, 20, 1}));
}

TEST_P(Merging, AShortcutStaysApartIfItIsAddedAfterTheActivation) {
  const ValueId shortcut = net.conv(stem, 20, 1);
  head(net.binary(Fn::add, mix(net.conv(stem, 8), 20), shortcut));
  EXPECT_EQ(steps(), (Steps{16, 20, 8, 20, 1}));
}

TEST_P(Merging, TheScalesOfAHeadTakeItsSigmoid) {
  const ValueId fine = net.build.reshape(net.conv(stem, 5), {2, 5, 24});
  const ValueId coarse = net.build.reshape(net.conv(stem, 5, 3, 2), {2, 5, 6});
  const ValueId logits = net.build.concat({fine, coarse}, 2);
  net.output(net.unary(Fn::sigmoid, logits));
  EXPECT_EQ(steps(), (Steps{16, 5, 5}));
  net.output(logits);
  EXPECT_EQ(steps(), (Steps{16, 5, 5, 5})) << "the logits are needed too";
}

TEST_P(Merging, ThePiecesOfADecoderShareALoadIfTheyKeepTheirOrder) {
  const auto loads_to_decode = [&](const std::vector<int64_t>& starts) {
    Net decoder;
    const ValueId raw = decoder.input({2, 5, 9});
    std::vector<ValueId> pieces;
    for (const int64_t start : starts) {
      const ValueId piece = decoder.build.slice(raw, 2, start, 3);
      pieces.push_back(decoder.unary(start == 3 ? Fn::tanh : Fn::exp, piece));
    }
    decoder.output(decoder.build.concat(pieces, 2));
    plan = decoder.plan(target);
    EXPECT_TRUE(computes(plan, target, decoder));
    EXPECT_EQ(plan.steps.size(), 1);
    return loads(plan.op(plan.steps[0]).as<Map>()->body).size();
  };
  EXPECT_EQ(loads_to_decode({0, 3, 6}), 1);
  EXPECT_EQ(loads_to_decode({3, 6}), 1);
  EXPECT_EQ(loads_to_decode({0, 6, 3}), 3);
}

/// Pointwise layers on a few shared inputs, whose results meet in sums and Concats.
void add_tangled_layers(Net& net) {
  Random& random = net.random;
  std::vector<ValueId> values = {net.conv(net.input({random.integer(1, 2), 2, 4, 2}), 8)};
  const auto any = [&] { return values[random.bits() % values.size()]; };
  const auto mix = [&](ValueId x, int64_t channels) {
    const ValueId y = net.conv(x, channels, random.one_in(6) ? 3 : 1);
    return values.emplace_back(random.one_in(3) ? y : net.unary(Fn::tanh, y));
  };
  for (int block = 0; block < 4; ++block) {
    ValueId x = random.one_in(2) ? any() : values.back();
    if (random.one_in(4)) x = net.build.concat({net.upsample(net.conv(any(), 8, 3, 2)), x}, 1);
    std::vector<ValueId> pieces;
    for (int64_t i = random.integer(2, 4); i > 0; --i) {
      const ValueId y = mix(x, random.pick({4, 8, 8, 6}));
      pieces.push_back(random.one_in(2) ? y : mix(y, 8));
    }
    if (random.one_in(4)) pieces.push_back(any());
    ValueId y = net.build.concat(pieces, 1);
    if (random.one_in(4)) y = net.binary(Fn::add, net.conv(pieces[0], 8, 1), net.conv(any(), 8, 1));
    values.push_back(random.one_in(3) ? net.unary(Fn::sigmoid, y) : y);
  }
  net.output(mix(values.back(), 4));
  net.output(any());
}

TEST_P(Merging, TangledNetworksKeepTheirResultsAndGainNoCopies) {
  Target apart = target;
  apart.merged_filters = 0;
  const auto maps_in = [](const Plan& made) {
    return std::ranges::count_if(made.steps, [&](const Step& step) { return made.op(step).as<Map>() != nullptr; });
  };
  size_t saved = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Net drawn(seed);
    add_tangled_layers(drawn);
    plan = drawn.plan(target);
    ASSERT_TRUE(computes(plan, target, drawn));
    const Plan unmerged = drawn.plan(apart);
    ASSERT_LE(maps_in(plan), maps_in(unmerged)) << to_string(plan.graph);
    saved += unmerged.steps.size() - plan.steps.size();
  }
  EXPECT_GT(saved, 200);
}

}  // namespace
}  // namespace foveal::test
