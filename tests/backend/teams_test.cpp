// Blocks whose teams of warps share the weights. They are only chosen where each multiprocessor has several tiles.
#include <set>

#include "backend/cuda/kernel.h"
#include "backend/harness.h"
#include "backend/layers.h"
#include "backend/variable.h"
#include "passes/pipeline.h"

namespace foveal::test {
namespace {

using namespace backend::cuda;

/// Some teams get more tiles than others, and the tiles hang over the edges.
void layers_for_teams(Cases& cases) {
  const int64_t images = gpu::properties_of(0).multiprocessors * 5 / 16 + 4;
  Layers layers(cases, "for teams");
  const ValueId x = layers.conv(cases.input({images, 8, 30, 31}), 32, square(1));
  const ValueId alone = layers.conv(x, 64, square(3), Activation::silu);
  layers.expect(cases.combine(Fn::add, alone, cases.input(cases.build.shape(alone))));
  layers.expect(layers.conv(layers.conv(x, 64, square(3), Activation::relu), 24, square(1)));
}

/// The rank of each step's best candidate with teams and these words in its name.
std::vector<size_t> ranks_with_teams(const ir::Plan& plan, const Machine& machine, std::string_view words) {
  std::vector<size_t> ranks;
  for (const ir::Step& step : plan.steps) {
    const Recipe recipe = recipe_for(plan, plan.op(step), machine);
    const std::vector<Choice> candidates = recipe.candidates();
    const auto found = std::ranges::find_if(candidates, [&](const Choice& choice) {
      const std::string name = recipe.build(choice).name;
      return name.find("teams") != std::string::npos && name.find(words) != std::string::npos;
    });
    if (found != candidates.end()) ranks.push_back(static_cast<size_t>(found - candidates.begin()));
  }
  return ranks;
}

class Teams : public Backend {};

TEST_P(Teams, WithOneOrTwoStagesAndWithAFollower) {
  if (!backend_->target().half_storage) GTEST_SKIP() << "only tensor cores work in teams";
  const Machine machine = machine_for(gpu::properties_of(0), {});
  if (!machine.has_warp_groups) GTEST_SKIP() << "only Hopper has teams";
  for_each_draw(layers_for_teams, [&](const Cases& cases, const std::vector<Tensor>& expected) {
    const ir::Plan plan = passes::make_plan(cases.graph, backend_->target());
    ASSERT_EQ(plan.working_ops().size(), plan.steps.size() + 1) << "the last two layers are one step";
    for (const char* stages : {"1 stage", "2 stages"}) {
      const std::vector<size_t> ranks = ranks_with_teams(plan, machine, stages);
      EXPECT_EQ(ranks.size(), 2U) << stages;
      for (const size_t rank : std::set(ranks.begin(), ranks.end())) {
        const Variable candidate("FOVEAL_CANDIDATE", std::to_string(rank));
        Compiled compiled(*backend_, cases);
        compiled.compare(compiled.run(cases.inputs), expected);
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, Teams, ::testing::ValuesIn(devices()), [](const auto& entry) { return entry.param.name; });

}  // namespace
}  // namespace foveal::test
