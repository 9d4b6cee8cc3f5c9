// Every way to run a convolution, including those that the cost model picks only on other machines.
#include <gtest/gtest.h>

#include "backend/cpu/conv/tiling.h"
#include "backend/cpu/conv/winograd_scheme.h"
#include "cpu/layer.h"
#include "support/compare.h"

namespace foveal::backend::cpu {
namespace {

using test::Layer;
using test::mismatch;

constexpr test::Tolerance kRounding{.absolute = 3e-5};

double deviation(const Tensor& actual, const Tensor& expected) {
  double squares = 0;
  for (int64_t i = 0; i < actual.size(); ++i) squares += std::pow(actual.real_at(i) - expected.real_at(i), 2);
  return std::sqrt(squares / static_cast<double>(actual.size()));
}

TEST(CpuConv, EveryRegisterTileIsRight) {
  for (int64_t pixels = 1; pixels <= kMaxTileRows + 1; ++pixels) {
    for (const Routines* routines : supported_routines()) {
      for (int vectors = 1; vectors <= widest_tile(*routines); ++vectors) {
        const Layer layer({7, int64_t{vectors} * routines->lanes, 1, pixels});
        EXPECT_EQ(mismatch(layer.run(DirectChoice{vectors}, *routines), layer.expected(), kRounding), std::nullopt)
            << routines->name << ", " << pixels << " by " << vectors;
      }
    }
  }
}

TEST(CpuConv, DeepSumsAndUnevenBlocksAreRight) {
  const Layer layer({.inputs = 700, .outputs = 83, .height = 5, .width = 7, .batch = 2});
  const Tensor expected = layer.expected();
  for (const Routines* routines : supported_routines()) {
    const DirectChoice choice{widest_tile(*routines), 2, 3, 2};
    EXPECT_EQ(mismatch(layer.run(choice, *routines), expected, kRounding), std::nullopt) << routines->name;
  }
}

TEST(CpuConv, DilatedTapsAreRightWhereverTheyLeaveTheInput) {
  for (const auto& [dilation, stride] : {std::pair{2, 1}, std::pair{5, 2}, std::pair{12, 1}}) {
    const Layer layer({.inputs = 260,
                       .outputs = 37,
                       .height = 7,
                       .width = 11,
                       .stride = stride,
                       .padding = dilation + 1,
                       .batch = 2,
                       .dilation = dilation});
    const Tensor expected = layer.expected();
    for (const Routines* routines : supported_routines()) {
      for (const ConvChoice& choice :
           {choose_conv(layer.problem(), {routines, 3}), ConvChoice(DilatedChoice{{1, 2, 3, 2}})}) {
        EXPECT_EQ(mismatch(layer.run(std::get<DilatedChoice>(choice), *routines), expected, kRounding), std::nullopt)
            << routines->name << ", dilation " << dilation;
      }
    }
  }
}

TEST(CpuConv, DepthwiseSlicesStripsAndPartialVectorsAreRight) {
  for (const int64_t channels : {3, 17, 257, 531}) {
    const Layer layer({.inputs = channels,
                       .outputs = channels,
                       .height = 3,
                       .width = 37,
                       .padding = 5,
                       .dilation = 2,
                       .groups = channels});
    const Tensor expected = layer.expected();
    for (const Routines* routines : supported_routines()) {
      EXPECT_EQ(mismatch(layer.run(DepthwiseChoice{}, *routines), expected, kRounding), std::nullopt)
          << routines->name << ", " << channels << " channels";
    }
  }
}

TEST(CpuConv, NarrowGroupsOfAnyProportionAreRight) {
  for (const auto& [inputs, outputs] : {std::pair{4, 4}, std::pair{1, 2}, std::pair{2, 1}, std::pair{3, 5}}) {
    constexpr int64_t kGroups = 131;
    const Layer layer(
        {.inputs = kGroups * inputs, .outputs = kGroups * outputs, .height = 3, .width = 9, .groups = kGroups});
    const Tensor expected = layer.expected();
    for (const Routines* routines : supported_routines()) {
      if (std::max(inputs, outputs) > routines->lanes) continue;
      EXPECT_EQ(mismatch(layer.run(DepthwiseChoice{}, *routines), expected, kRounding), std::nullopt)
          << routines->name << ", " << inputs << " to " << outputs;
    }
  }
}

TEST(CpuConv, EveryWinogradSchemeIsRightHoweverItIsSplit) {
  for (const WinogradScheme& scheme : winograd_schemes()) {
    for (const int64_t padding : {0, 1, 6}) {
      const Layer layer({19, 85, 13, 18, scheme.taps, scheme.stride, padding, 2});
      const Tensor expected = layer.expected();
      for (const Routines* routines : supported_routines()) {
        for (const WinogradChoice& choice :
             {WinogradChoice{scheme.id, widest_tile(*routines), 1, 1}, WinogradChoice{scheme.id, 1, 5, 2},
              WinogradChoice{scheme.id, 2, 1, 1, true}}) {
          EXPECT_EQ(mismatch(layer.run(choice, *routines), expected, kRounding), std::nullopt)
              << routines->name << ", padding " << padding << ": "
              << make_conv(layer.problem(), choice, *routines)->name();
        }
      }
    }
  }
}

TEST(CpuConv, WinogradRoundsAtMostFourTimesAsMuchAsDirectConvolution) {
  const Routines& routines = *supported_routines().front();
  for (const WinogradScheme& scheme : winograd_schemes()) {
    const Layer layer({128, 32, 16, 16, scheme.taps, scheme.stride});
    const Tensor expected = layer.expected();
    const double direct = deviation(layer.run(DirectChoice{}, routines), expected);
    EXPECT_LT(deviation(layer.run(WinogradChoice{scheme.id}, routines), expected), 4 * direct)
        << "scheme " << static_cast<int>(scheme.id);
  }
}

TEST(CpuConv, AMatrixVectorProductSkipsZerosButNotAnInfiniteWeight) {
  Layer layer({101, 1003, 1, 1, 1, 1, 0});
  for (int64_t c = 0; c < 101; c += 2) layer.input().set_real(c, 0);
  Tensor weights = layer.problem().weights;
  for (const float first_weight : {1.0F, INFINITY}) {
    weights.set_real(0, first_weight);
    for (const Routines* routines : supported_routines()) {
      for (const int64_t tasks : {1, 64}) {
        EXPECT_EQ(mismatch(layer.run(MatrixVectorChoice{tasks}, *routines), layer.expected(), kRounding), std::nullopt)
            << routines->name;
      }
    }
  }
}

ConvChoice choice_for(const test::LayerShape& shape, int threads) {
  return choose_conv(Layer(shape).problem(), {supported_routines().front(), threads});
}

TEST(CpuConv, WinogradIsChosenWhereItsTransformsAreAmortised) {
  const ConvChoice wide = choice_for({64, 64, 48, 48}, 1);
  ASSERT_TRUE(std::holds_alternative<WinogradChoice>(wide));
  EXPECT_EQ(std::get<WinogradChoice>(wide).scheme, Winograd::f4k3);
  EXPECT_TRUE(std::holds_alternative<DirectChoice>(choice_for({1, 16, 48, 48}, 1))) << "one input channel";
  EXPECT_TRUE(std::holds_alternative<DirectChoice>(choice_for({256, 256, 1, 1}, 1))) << "one pixel";
}

TEST(CpuConv, SmallImagesGiveEveryThreadWork) {
  constexpr int kThreads = 16;
  const auto tasks = Overloaded{
      [](const DirectChoice& choice) { return choice.row_blocks * choice.column_blocks * choice.panel_shares; },
      [](const MatrixVectorChoice& choice) { return choice.tasks; },
      [](const DepthwiseChoice& /*choice*/) { return int64_t{0}; },
      [](const WinogradChoice& choice) { return choice.staged ? kThreads : choice.tile_blocks * choice.panel_shares; }};
  for (const test::LayerShape& shape :
       {test::LayerShape{128, 128, 20, 20}, test::LayerShape{128, 256, 40, 40, 3, 2},
        test::LayerShape{256, 256, 20, 20, 1, 1, 0}, test::LayerShape{512, 2048, 7, 7, 1, 1, 0}}) {
    EXPECT_GE(std::visit(tasks, choice_for(shape, kThreads)), kThreads - 1) << shape.inputs << " to " << shape.outputs;
  }
}

}  // namespace
}  // namespace foveal::backend::cpu
