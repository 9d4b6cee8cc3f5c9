#include <algorithm>

#include "passes/net.h"
#include "passes/passes.h"
#include "support/errors.h"

namespace foveal::test {
namespace {

using namespace ir;

/// The bits of the type that each step stores.
std::vector<size_t> stored_bits(const Plan& plan) {
  std::vector<size_t> bits;
  for (const Step& step : plan.steps) bits.push_back(8 * size_of(plan.graph[plan.op(step).output()].dtype));
  return bits;
}

TEST(Storage, WhatFeedsAConvIsHalfAndPortsAreNot) {
  Net net;
  net.output(net.conv(net.max_pool(net.silu(net.conv(net.input({1, 3, 6, 6}), 8))), 8));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(true))), (std::vector<size_t>{16, 16, 32}));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(false))), (std::vector<size_t>{32, 32, 32}));
  const Plan plan = net.plan(gpu_like(true));
  EXPECT_EQ(plan.graph[plan.graph.inputs[0].value].dtype, DType::f32);
}

TEST(Storage, AResidualIsHalf) {
  Net net;
  const ValueId x = net.input({1, 3, 6, 6});
  const ValueId shortcut = net.conv(x, 16, 1);
  net.output(net.conv(net.binary(Fn::add, net.conv(net.conv(x, 8), 16), shortcut), 8));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(true))), (std::vector<size_t>{16, 16, 16, 32}));
}

TEST(Storage, AGatedResultIsHalfButNotItsGate) {
  Net net;
  const ValueId x = net.conv(net.input({1, 3, 20, 20}), 8);
  const ValueId mean = net.reduce(Reducer::sum, net.build.reshape(x, {1, 8, 400, 1}), 2);
  net.output(net.conv(net.binary(Fn::mul, x, net.unary(Fn::sigmoid, net.conv(mean, 8, 1))), 8));
  const Plan plan = net.plan(gpu_like(true));
  EXPECT_EQ(stored_bits(plan), (std::vector<size_t>{16, 16, 32, 16, 32}));
  EXPECT_TRUE(computes(plan, gpu_like(true), net));
}

TEST(Storage, AResultStaysInFullPrecisionBeforeAConstantScale) {
  Net net;
  const ValueId x = net.conv(net.input({1, 3, 6, 6}), 8);
  net.output(net.conv(net.binary(Fn::mul, x, net.build.constant(net.random.reals({1, 8, 1, 1}, 0, 1))), 8));
  net.output(net.softmax(x, 1));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(true))).front(), 32);
}

TEST(Storage, AResultStaysInFullPrecisionBeforeItsOwnStatisticScalesIt) {
  Net net;
  const ValueId x = net.conv(net.input({1, 3, 20, 20}), 8);
  const ValueId squares = net.reduce(Reducer::sum, net.build.reshape(net.binary(Fn::mul, x, x), {1, 8, 400, 1}), 2);
  const ValueId one = net.build.constant(net.random.reals({1}, 1, 2));
  net.output(net.conv(net.binary(Fn::mul, x, net.binary(Fn::div, one, net.unary(Fn::sqrt, squares))), 8));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(true))).front(), 32);
}

TEST(Storage, BoxesThatALayerAlsoReadsStayInFullPrecision) {
  Net net;
  const ValueId boxes = net.conv(net.input({5, 16, 1, 1}), 4, 1);
  net.output(net.binary(Fn::add, net.conv(net.conv(boxes, 16, 1), 4, 1), boxes));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(true))), (std::vector<size_t>{16, 32, 16, 32}));
}

TEST(Storage, AConvGetsACopyOfWhatIsAlsoNormalised) {
  Net net;
  const ValueId stream = net.conv(net.input({1, 3, 6, 6}), 40);
  net.output(net.conv(standardised(net.build, stream, 1), 8));
  net.output(net.conv(stream, 8));
  const Plan plan = net.plan(gpu_like(true));
  EXPECT_EQ(stored_bits(plan).front(), 32);
  EXPECT_TRUE(computes(plan, gpu_like(true), net));
}

TEST(Storage, NormalisationBetweenConvsStaysInFullPrecision) {
  Net net;
  net.output(net.conv(net.softmax(net.conv(net.input({1, 3, 6, 6}), 40), 1), 8));
  EXPECT_EQ(stored_bits(net.plan(gpu_like(true))), (std::vector<size_t>{32, 16, 32}));
}

/// Chains of Convs from one input, whose inner tensors are all of kTensorBytes.
class Arena : public testing::Test {
 protected:
  static constexpr int64_t kTensorBytes = int64_t{8} * 8 * 8 * 4;

  void add_chain(int tensors) {
    ValueId x = input;
    for (int i = 0; i < tensors; ++i) x = net.conv(x, 8);
    net.output(net.conv(x, 1));
  }

  static Buffer& buffer_of(Plan& plan, size_t step) {
    return plan.buffers[static_cast<size_t>(plan.placement(plan.op(plan.steps[step]).output()).buffer)];
  }

  static testing::AssertionResult breaks(std::string_view rule, const Plan& plan, const Target& target) {
    return fails(ErrorKind::internal, rule, [&] { passes::verify_memory(plan, target); });
  }

  Net net;
  ValueId input = net.input({1, 1, 8, 8});
};

TEST_F(Arena, AChainTakesTurnsInTwoBuffers) {
  add_chain(7);
  EXPECT_EQ(net.plan(cpu_like()).arena_bytes, 2 * kTensorBytes);
  EXPECT_EQ(net.plan(gpu_like()).arena_bytes, 2 * kTensorBytes);
}

TEST_F(Arena, BranchesShareMemoryOnlyIfTheyRunInOrder) {
  for (int i = 0; i < 3; ++i) add_chain(3);
  EXPECT_EQ(net.plan(cpu_like()).arena_bytes, 2 * kTensorBytes);
  EXPECT_EQ(net.plan(gpu_like()).arena_bytes, 6 * kTensorBytes);
  EXPECT_TRUE(breaks("lie apart", net.plan(cpu_like()), gpu_like()));
}

TEST_F(Arena, AStepWaitsOnlyForWhatNoOtherImplies) {
  const ValueId x = net.conv(input, 8);
  net.output(net.conv(net.build.concat({x, net.conv(x, 8), net.conv(x, 8)}, 1), 1));
  std::vector<std::vector<int>> waits;
  for (const Step& step : net.plan(gpu_like()).steps) std::ranges::sort(waits.emplace_back(step.after));
  EXPECT_EQ(waits, (std::vector<std::vector<int>>{{}, {0}, {0}, {1, 2}}));
}

TEST_F(Arena, TheVerifierCatchesAnOverlapOfOneByte) {
  add_chain(2);
  Plan plan = net.plan(cpu_like());
  buffer_of(plan, 0).arena_offset = 0;
  buffer_of(plan, 1).arena_offset = kTensorBytes;
  EXPECT_NO_THROW(passes::verify_memory(plan, cpu_like()));
  --buffer_of(plan, 1).arena_offset;
  EXPECT_TRUE(breaks("lie apart", plan, cpu_like()));
}

TEST_F(Arena, TheVerifierCatchesWhatLeavesItsPlace) {
  add_chain(2);
  Plan plan = net.plan(cpu_like());
  --plan.arena_bytes;
  EXPECT_TRUE(breaks("within the arena", plan, cpu_like()));
  --buffer_of(plan, 0).bytes;
  EXPECT_TRUE(breaks("within its buffer", plan, cpu_like()));
}

TEST_F(Arena, PixelsAreAlignedForVectors) {
  net.output(net.conv(net.conv(input, 13), 1));
  const auto pixel_stride = [](const Plan& plan) { return plan.placement(plan.op(plan.steps[0]).output()).strides[3]; };
  EXPECT_EQ(pixel_stride(net.plan(cpu_like())), 13);
  EXPECT_EQ(pixel_stride(net.plan(gpu_like())), 16);
}

}  // namespace
}  // namespace foveal::test
