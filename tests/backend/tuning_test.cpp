// Tuning times kernels and schedules without looking at their results, so any that it might choose must be right.
#include "backend/cuda/schedule.h"
#include "backend/harness.h"
#include "backend/layers.h"
#include "backend/variable.h"
#include "ir/evaluate.h"

namespace foveal::test {
namespace {

using enum Activation;

/// Few pixels with long sums, many pixels with short ones, several images to a tile, and matrix products.
void layers_of_every_build(Cases& cases) {
  Layers deep(cases, "deep");
  const ValueId wide = deep.conv(deep.conv(cases.input({3, 8, 7, 7}), 328, square(1), silu), 96, square(3), silu);
  const ValueId sum = cases.combine(Fn::add, wide, deep.conv(wide, 96, square(3), silu));
  deep.expect(deep.conv(cases.build.pool(sum, ir::Pooling::max, square(3)), 50, square(3, 2)));

  Layers shallow(cases, "shallow");
  const ValueId stem = shallow.conv(cases.input({2, 3, 181, 202}), 16, square(3, 2), silu);
  const ValueId mixed = shallow.conv(shallow.conv(stem, 32, square(1), silu), 32, square(3), silu, 32);
  shallow.expect(shallow.conv(mixed, 24, square(3, 2)));

  Layers product(cases, "product");
  product.expect(product.conv(cases.input({2, 2600, 1, 1}), 40, square(1)));

  cases.begin("a product of two inputs, over two axes and into interleaved ones");
  const ValueId a = cases.input({2, 5, 3, 15, 29});
  const ValueId b = cases.input({5, 29, 2, 70});
  const auto term = [&](const ir::Index& at, const ir::Index& j) {
    return cases.build.load(a, {at[1], j[0], at[0], at[3], j[1]}) *
           (cases.build.load(b, {j[0], j[1], at[1], at[2]}) / ir::real(12));
  };
  cases.expect(cases.build.reduce(ir::Reducer::sum, DType::f32, {3, 2, 70, 15}, {5, 29}, term), sums(3 * 145));
}

TEST_P(Convolution, CandidatesFromDownTheList) {
  if (!GetParam().gpu) GTEST_SKIP() << "the CPU does not tune";
  for (const int rank : {2, 21}) {
    const Variable candidate("FOVEAL_CANDIDATE", std::to_string(rank));
    check(layers_of_every_build);
  }
}

TEST_P(Convolution, HeavyCandidatesFromAllOverTheList) {
  if (!GetParam().gpu) GTEST_SKIP() << "the CPU does not tune";
  for (const int rank : {0, 1, 3, 4, 6, 9, 13, 17, 28, 39, 50, 63}) {
    const Variable candidate("FOVEAL_CANDIDATE", std::to_string(rank));
    check(layers_of_every_build);
  }
}

TEST_P(Backend, HeavyEveryScheduleKeepsTheOrderOfBranches) {
  if (!GetParam().gpu) GTEST_SKIP() << "the CPU runs steps in order";
  Cases cases(1);
  Layers layers(cases, "branches of unequal length, whose memory is used again");
  ValueId x = cases.input({1, 32, 40, 40});
  for (int block = 0; block < 3; ++block) {
    const ValueId slow = layers.conv(layers.conv(x, 16, square(5), silu), 16, square(3), silu);
    const ValueId pooled = layers.conv(cases.build.pool(x, ir::Pooling::average, square(3)), 8, square(1));
    x = cases.build.concat({slow, layers.conv(x, 8, square(1), silu), pooled}, 1);
    layers.expect(layers.conv(slow, 8, square(1)));
  }
  layers.expect(layers.conv(x, 8, square(1)));
  // Two inputs take turns, so a step that runs too early reads the other's values.
  const std::vector<Tensor> inputs = {cases.inputs[0], cases.random.reals({1, 32, 40, 40}, -1.7F, 1.7F)};
  const std::vector expected = {ir::evaluate(cases.graph, {inputs[0]}), ir::evaluate(cases.graph, {inputs[1]})};

  for (const auto& schedule : backend::cuda::schedule_candidates(true)) {
    SCOPED_TRACE(to_string(schedule));
    const Variable chosen("FOVEAL_SCHEDULE", to_string(schedule));
    std::optional<Compiled> compiled;
    try {
      compiled.emplace(*backend_, cases);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::usage && schedule.launches_early) continue;  // a card before Hopper
      throw;
    }
    for (size_t call = 0; call < 20; ++call) compiled->compare(compiled->run({inputs[call % 2]}), expected[call % 2]);
  }
}

}  // namespace
}  // namespace foveal::test
