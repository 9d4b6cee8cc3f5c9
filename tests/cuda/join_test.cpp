// Tuning cannot part two layers that the plan has joined, so they must only be joined where a real tile fits.
#include <gtest/gtest.h>

#include "backend/cuda/kernel.h"
#include "cuda/plans.h"
#include "ir/builder.h"
#include "passes/pipeline.h"

namespace foveal::test {
namespace {

using namespace backend::cuda;

ir::Graph pair_of_layers(const ir::Slide& slide, int64_t between, int64_t after) {
  ir::Graph graph;
  ir::Builder builder(graph);
  const ir::ValueId input = builder.input("x", DType::f32, {4, 64, 150, 170});
  const Tensor weights(DType::f32, {between, 64, slide.size, slide.size});
  const ir::ValueId first = builder.conv(input, weights, std::nullopt, {slide, slide});
  builder.output("y", builder.conv(first, Tensor(DType::f32, {after, between, 1, 1}), std::nullopt, {}));
  return graph;
}

TEST(JoinedLayers, HaveTilesToChooseFromOnEveryCard) {
  for (const int architecture : {75, 86, 90}) {
    const Machine machine = machine_for(card(architecture), {});
    int joined = 0;
    for (const ir::Slide& slide : {ir::Slide{1}, ir::Slide{3}, ir::Slide{3, 2}, ir::Slide{5, 2}, ir::Slide{7}}) {
      for (const auto& [between, after] : {std::pair{16, 128}, {64, 64}, {64, 128}, {112, 8}, {128, 64}}) {
        const ir::Plan plan = passes::make_plan(pair_of_layers(slide, between, after), target_for(machine));
        for (const ir::Step& step : plan.steps) {
          if (plan.feeder(plan.op(step)) == nullptr) continue;
          ++joined;
          const Recipe recipe = recipe_for(plan, plan.op(step), machine);
          const std::vector<Choice> candidates = recipe.candidates();
          EXPECT_GT(candidates.size(), 1U) << problem_of(plan, plan.op(step)) << " on sm_" << architecture;
          EXPECT_LE(recipe.build(candidates.back()).shared_bytes, machine.shared_per_block);
        }
      }
    }
    EXPECT_GE(joined, 5) << "sm_" << architecture;
  }
}

}  // namespace
}  // namespace foveal::test
