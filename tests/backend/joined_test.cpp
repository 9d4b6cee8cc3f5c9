// Convolutions that hand their results on to a pointwise layer in the same step.
#include "backend/harness.h"
#include "backend/layers.h"
#include "backend/variable.h"

namespace foveal::test {
namespace {

using enum Activation;

/// Joins layers of any size, where a GPU's own target waits for thousands of pixels.
class Eager {
 public:
  Eager(const backend::Backend& backend, const Cases& cases) : compiled(backend, cases, target_of(backend)) {}

  int64_t joined_steps() const {
    const ir::Plan& plan = compiled.program().plan();
    return std::ssize(plan.working_ops()) - std::ssize(plan.steps);
  }

  Compiled compiled;

 private:
  static ir::Target target_of(const backend::Backend& backend) {
    ir::Target target = backend.target();
    target.join_from_pixels = 1;
    return target;
  }
};

constexpr int kPairs = 8;

void pairs_of_every_kind(Cases& cases) {
  Random& random = cases.random;
  for (int i = 0; i < kPairs; ++i) {
    Layers layers(cases, "a pair");
    const bool is_stem = i == 0;
    const Shape shape = {random.integer(1, 3), is_stem ? 3 : random_channels(random, 72), random.integer(3, 30),
                         random.integer(3, 30)};
    ValueId x = cases.input(shape);
    // A residual keeps the layer before apart, and makes the pair read FP16.
    if (i % 4 != 0) x = cases.combine(Fn::add, x, layers.conv(x, shape[1], square(1)));
    const int64_t between = i == 1 ? 128 : random.pick({16, 32, 48, 64, 80});
    ir::Window window = i == 1 ? square(1) : square(random.pick({1, 3, 3}), random.integer(1, 2));
    if (between > 48) window.y = {};  // or Turing has no room
    const ValueId first = layers.conv(x, between, window, static_cast<Activation>(random.integer(0, kActivations - 1)));
    const int64_t filters = i == 2 ? 96 : 8 + random_channels(random, 88);
    ValueId y = layers.conv(first, filters, square(1), i % 2 == 0 ? none : silu);
    if (i % 3 == 2) y = cases.combine(Fn::add, y, cases.input(cases.build.shape(y)));
    layers.expect(i % 2 == 0 ? layers.conv(y, 8, square(3)) : y);
  }
}

/// Enough tiles for blocks that take several each.
void a_large_pair(Cases& cases) {
  Layers layers(cases, "a large pair");
  const ValueId x = cases.input({2, 16, 203, 181});
  const ValueId sum = cases.combine(Fn::add, x, layers.conv(x, 16, square(1)));
  layers.expect(layers.conv(layers.conv(sum, 16, square(3), silu), 24, square(1), silu));
}

class Joined : public Convolution {
 protected:
  void SetUp() override {
    Convolution::SetUp();
    if (!IsSkipped() && !backend_->target().half_storage) GTEST_SKIP() << "only tensor cores join layers";
  }

  void check_ranks(void (*make)(Cases&), int pairs, std::initializer_list<int> ranks) {
    for (const int rank : ranks) {
      const Variable candidate("FOVEAL_CANDIDATE", std::to_string(rank));
      for_each_draw(make, [&](const Cases& cases, const std::vector<Tensor>& expected) {
        Eager eager(*backend_, cases);
        EXPECT_EQ(eager.joined_steps(), pairs);
        eager.compiled.compare(eager.compiled.run(cases.inputs, {}, {memories().back()}), expected);
      });
    }
  }
};

TEST_P(Joined, PairsOfEveryKind) { check_ranks(pairs_of_every_kind, kPairs, {0, 7}); }

TEST_P(Joined, HeavyCandidatesFromAllOverTheList) {
  check_ranks(pairs_of_every_kind, kPairs, {1, 2, 4, 12, 25, 50});
  check_ranks(a_large_pair, 1, {0, 1, 2, 3, 5, 9, 17, 33});
}

TEST_P(Joined, AnOverflowBetweenTheLayersNamesBoth) {
  Cases cases(1);
  const ValueId input = cases.input(filled({1, 16, 5, 5}, 1));
  cases.begin("amplifier");
  // Each window that fits sums to zero, and one that hangs over the edge would not.
  Tensor gain = filled({16, 16, 1, 2}, 2048);
  for (int64_t i = 1; i < gain.size(); i += 2) gain.set_real(i, -2048);
  const ValueId loud = cases.build.conv(input, gain, std::nullopt, {{}, {2}});
  cases.begin("attenuator");
  cases.expect(cases.build.conv(loud, filled({8, 16, 1, 1}, 0x1p-14F), std::nullopt, {}), sums(48, 2));
  Eager eager(*backend_, cases);
  ASSERT_EQ(eager.joined_steps(), 1);
  Tensor level = filled({1, 16, 5, 5}, 4);
  eager.compiled.check({level});
  for (int64_t channel = 1; channel <= 16; ++channel) level.set_real(channel * 25 - 1, 0);
  const std::string message = eager.compiled.numeric_error({level}).value_or("no error");
  EXPECT_NE(message.find("amplifier"), std::string::npos) << message;
  EXPECT_NE(message.find("attenuator"), std::string::npos) << message;
}

INSTANTIATE_TEST_SUITE_P(, Joined, ::testing::ValuesIn(convolution_devices()),
                         [](const auto& entry) { return entry.param.name; });

}  // namespace
}  // namespace foveal::test
