// The functions that are approximated by polynomials, against the C library's in double precision.
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>

#include "backend/cpu/simd/routines.h"
#include "base/half.h"

namespace foveal::backend::cpu {
namespace {

/// The largest error, in units of FLT_EPSILON times the result, over floats of every size and both signs.
double worst_error(const Routines& routines, ir::Fn fn, double (*exact)(double), float limit) {
  std::vector<float> inputs;
  for (uint32_t bits = 0; bits <= std::bit_cast<uint32_t>(limit); bits += 9973) {
    inputs.insert(inputs.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  inputs.resize(inputs.size() / kMaxLanes * kMaxLanes);
  std::vector<float> results(inputs.size());
  const Argument argument{inputs.data()};
  routines.elementwise(fn, ir::Kind::real)(results.data(), &argument, inputs.size());
  double worst = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double expected = exact(inputs[i]);
    if (results[i] == static_cast<float>(expected)) continue;
    const double error =
        std::abs(results[i] - expected) / (FLT_EPSILON * std::max<double>(std::abs(expected), FLT_MIN));
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return worst;
}

TEST(CpuMath, IsWithinAFewRoundings) {
  for (const Routines* routines : supported_routines()) {
    SCOPED_TRACE(routines->name);
    const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
    EXPECT_LT(worst_error(*routines, ir::Fn::exp, std::exp, FLT_MAX), 2);
    EXPECT_LT(worst_error(*routines, ir::Fn::tanh, std::tanh, FLT_MAX), 4);
    EXPECT_LT(worst_error(*routines, ir::Fn::erf, std::erf, FLT_MAX), 2);
    // Further out, the rounding of x * log2(e) shows, in results that are tiny.
    EXPECT_LT(worst_error(*routines, ir::Fn::sigmoid, sigmoid, 8), 6);
    EXPECT_LT(worst_error(*routines, ir::Fn::sigmoid, sigmoid, 80), 48);
  }
}

TEST(CpuMath, ConvertsHalvesExactlyAndRoundsTiesToEven) {
  std::vector<uint16_t> halves;
  std::vector<float> exact;
  std::vector<float> ties;
  std::vector<uint16_t> even;
  for (uint16_t half = 0; half < 0x7bff; ++half) {
    halves.push_back(half);
    exact.push_back(half_to_float(half));
    ties.push_back((exact.back() + half_to_float(static_cast<uint16_t>(half + 1))) / 2);
    even.push_back(static_cast<uint16_t>(half + half % 2));
  }
  for (const Routines* routines : supported_routines()) {
    std::vector<float> widened(halves.size());
    routines->widen(halves.data(), std::ssize(halves), widened.data());
    EXPECT_TRUE(widened == exact) << routines->name;
    std::vector<uint16_t> narrowed(ties.size());
    routines->narrow(ties.data(), std::ssize(ties), narrowed.data());
    EXPECT_TRUE(narrowed == even) << routines->name;
  }
}

}  // namespace
}  // namespace foveal::backend::cpu
