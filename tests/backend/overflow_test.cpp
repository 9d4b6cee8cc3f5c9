// A value that FP16 cannot hold gives an error or the right answer, and never a wrong one.
#include <limits>

#include "backend/harness.h"
#include "backend/layers.h"

namespace foveal::test {
namespace {

/// An input of 16 channels goes through "amplifier", which multiplies it by 1024, and then "attenuator".
/// The sigmoid at the end would hide an infinity.
void amplify_and_attenuate(Cases& cases, int64_t groups) {
  ir::Builder& build = cases.build;
  const ValueId input = cases.input(filled({1, 16, 9, 7}, 1));
  cases.begin("amplifier");
  const Tensor gain = filled({16, 16 / groups, 1, 1}, 64.0F * static_cast<float>(groups));
  const ValueId loud =
      cases.each(build.conv(input, gain, std::nullopt, {}, groups), [](const Expr& x) { return max(x, ir::real(0)); });
  cases.begin("attenuator");
  const ValueId quiet = build.conv(loud, filled({8, 16, 1, 1}, 0x1p-14F), std::nullopt, {});
  cases.expect(cases.each(quiet, [](const Expr& x) { return ir::apply(Fn::sigmoid, {x}); }), sums(32, 2));
}

std::vector<Tensor> with_last_pixel(float value) {
  Tensor input = filled({1, 16, 9, 7}, 1);
  for (int64_t channel = 1; channel <= 16; ++channel) input.set_real(channel * 63 - 1, value);
  return {input};
}

TEST_P(Convolution, OverflowNamesItsNodeAndEndsWithItsCall) {
  for (const int64_t groups : {1, 16}) {
    Cases cases(1);
    amplify_and_attenuate(cases, groups);
    Compiled compiled(*backend_, cases);
    compiled.check(with_last_pixel(63));  // 64,512 still fits
    if (GetParam().precision == backend::Precision::fp16) {
      const std::string message = compiled.numeric_error(with_last_pixel(64)).value_or("no error");
      EXPECT_NE(message.find("amplifier"), std::string::npos) << message;
      EXPECT_TRUE(compiled.numeric_error(with_last_pixel(1e5F))) << "the input itself does not fit";
    } else {
      compiled.check(with_last_pixel(64));
      compiled.check(with_last_pixel(1e5F));
    }
    compiled.check(cases.inputs);
  }
}

TEST_P(Convolution, NanSurvivesAReluAndIsAnErrorInAnOutput) {
  Cases cases(1);
  amplify_and_attenuate(cases, 1);
  Compiled compiled(*backend_, cases);
  EXPECT_TRUE(compiled.numeric_error(with_last_pixel(std::numeric_limits<float>::quiet_NaN())));
  compiled.check(cases.inputs);
}

TEST_P(Backend, WeightsBeyondHalfAreRightOrRefused) {
  Cases cases(1);
  cases.begin("huge weights");
  const ValueId input = cases.input(filled({1, 8, 3, 3}, 0x1p-10F));
  cases.expect(cases.build.conv(input, filled({8, 8, 1, 1}, 0x1p17F), std::nullopt, {}), kExact);
  try {
    Compiled(*backend_, cases).check(cases.inputs);
  } catch (const Error& error) {
    EXPECT_EQ(GetParam().precision, backend::Precision::fp16) << error.what();
    EXPECT_NE(std::string(error.what()).find("huge weights"), std::string::npos) << error.what();
  }
}

}  // namespace
}  // namespace foveal::test
