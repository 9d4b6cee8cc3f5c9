#include <limits>

#include "backend/harness.h"
#include "backend/layers.h"

namespace foveal::test {
namespace {

using ir::real;
using ir::Reducer;

/// Short and long reductions, over few and many results, along each axis: each suits another kernel.
const std::vector<Shape>& outer_extent_inner() {
  static const std::vector<Shape> shapes = {{5, 1, 3},    {70, 3, 1},  {4, 16, 131},  {301, 80, 1}, {1, 85, 67},
                                            {3, 1001, 1}, {2, 777, 5}, {1, 20011, 1}, {3, 131, 812}};
  return shapes;
}

/// Reduces the middle axis of three, and keeps it with an extent of 1.
ValueId reduce_middle(Cases& cases, Reducer reducer, ValueId x, const ir::Builder::Epilogue& epilogue = {}) {
  const Shape shape = cases.build.shape(x);
  const auto body = [&](const Index& at, const Index& j) { return cases.build.load(x, {at[0], j[0], at[2]}); };
  return cases.build.reduce(reducer, cases.build.dtype(x), {shape[0], 1, shape[2]}, {shape[1]}, body, epilogue);
}

ir::Builder::Epilogue divided_by(double divisor) {
  return [divisor](const Expr& sum, const Index&) { return sum / real(static_cast<float>(divisor)); };
}

Tensor with_nans(Tensor tensor) {
  for (int64_t i = 7; i < tensor.size(); i += tensor.size() / 3 + 1) {
    tensor.set_real(i, std::numeric_limits<float>::quiet_NaN());
  }
  return tensor;
}

TEST_P(Backend, SumsAndExtremesOfReals) {
  check([](Cases& cases) {
    bool smallest = false;
    for (const Shape& shape : outer_extent_inner()) {
      cases.begin("sum of " + to_string(shape));
      cases.expect(reduce_middle(cases, Reducer::sum, cases.input(shape), divided_by(std::sqrt(shape[1]))),
                   sums(shape[1]));
      // Of one sign, so that a reduction which starts from zero fails.
      smallest = !smallest;
      cases.begin((smallest ? "min of " : "max of ") + to_string(shape));
      Tensor data = smallest ? cases.random.reals(shape, 1, 9) : cases.random.reals(shape, -9, -1);
      if (shape[0] * shape[2] > 3) data = with_nans(data);
      cases.expect_with_nans(reduce_middle(cases, smallest ? Reducer::min : Reducer::max, cases.input(data)), kExact);
    }
  });
}

/// Squeeze and excitation: the results lie side by side in FP16, and the terms are no whole number of rounds.
void gated_layers(Cases& cases) {
  for (const int64_t channels : {24, 10}) {
    Layers layers(cases, "a gated layer");
    const ValueId x = layers.conv(cases.input({3, 4, 23, 19}), channels, square(1), Activation::silu);
    const ValueId mean = cases.build.reduce(
        Reducer::sum, DType::f32, {3, channels, 1, 1}, {23, 19},
        [&](const Index& at, const Index& j) {
          return cases.build.load(x, {at[0], at[1], j[0], j[1]});
        },
        divided_by(23 * 19));
    const ValueId gate = layers.conv(mean, channels, square(1), Activation::sigmoid);
    layers.expect(layers.conv(cases.combine(Fn::mul, x, gate), 8, square(1)));
  }
}

TEST_P(Backend, GatedLayers) { check(gated_layers); }

TEST_P(Backend, HeavyReductionsFromAllOverTheList) { check_rivals(gated_layers, 6); }

TEST_P(Backend, SumsAndExtremesOfIntegers) {
  check([](Cases& cases) {
    for (const Shape& shape : {Shape{9, 300, 1}, Shape{2, 45, 21}}) {
      cases.begin("integers of " + to_string(shape));
      const ValueId x = cases.input(cases.random.integers(DType::i64, shape, -(1LL << 54), -(1LL << 53)));
      for (const Reducer reducer : {Reducer::sum, Reducer::max, Reducer::min}) {
        cases.expect(reduce_middle(cases, reducer, x), kExact);
      }
    }
  });
}

TEST_P(Backend, NarrowIntegersAreReducedIn64Bits) {
  check([](Cases& cases) {
    for (const int64_t sign : {-1, 1}) {
      cases.begin(fmt::format("terms that fit 32 bits, of the sign {}", sign));
      const ValueId x = cases.input(cases.random.integers(DType::i8, {300, 12}, 64, 127));
      const auto term = [&](const Index& at, const Index& j) {
        return cases.build.load(x, {j[0], at[0]}) * (sign * (1 << 20));
      };
      for (const Reducer reducer : {Reducer::sum, Reducer::max, Reducer::min}) {
        cases.expect(cases.build.reduce(reducer, DType::i64, {12}, {300}, term), kExact);
      }
    }
  });
}

TEST_P(Backend, ArgMaxTakesTheFirstOfEqualsAndNan) {
  check([](Cases& cases) {
    for (const Shape& shape : outer_extent_inner()) {
      cases.begin("arg_max of " + to_string(shape));
      Tensor data = cases.random.integers(DType::f32, shape, -shape[1] / 4 - 2, -1);
      if (shape[0] * shape[2] > 3) {
        data = with_nans(data);
        for (int64_t j = 0; j < shape[1]; ++j) data.set_real(j * shape[2], -std::numeric_limits<float>::infinity());
      }
      const ValueId x = cases.input(data);
      const auto [position, largest] =
          cases.build.arg_max({shape[0], shape[2]}, shape[1], [&](const Index& at, const Index& j) {
            return cases.build.load(x, {at[0], j[0], at[1]});
          });
      cases.expect(position, kExact);
      cases.expect_with_nans(largest, kExact);
    }
  });
}

TEST_P(Backend, ReductionsOverSeveralAxesAndProducts) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    const ValueId x = cases.input({6, 5, 7, 11});
    cases.begin("axes 0, 2 and 3");
    const auto apart = [&](const Index& at, const Index& j) { return build.load(x, {j[0], at[0], j[1], j[2]}); };
    cases.expect(build.reduce(Reducer::sum, DType::f32, {5}, {6, 7, 11}, apart, divided_by(21)), sums(462));
    cases.begin("all axes");
    const auto all = [&](const Index&, const Index& j) { return build.load(x, j); };
    cases.expect(build.reduce(Reducer::max, DType::f32, {}, build.shape(x), all), kExact);

    for (const bool transposed : {false, true}) {
      cases.begin(fmt::format("a product of two inputs plus a third, transposed: {}", transposed));
      const ValueId a = cases.input({2, 19, 49});
      const ValueId b = cases.input(transposed ? Shape{2, 35, 49} : Shape{2, 49, 35});
      const ValueId c = cases.input(Shape{35});
      const auto product = [&](const Index& at, const Index& j) {
        return build.load(a, {at[0], at[1], j[0]}) *
               build.load(b, transposed ? Index{at[0], at[2], j[0]} : Index{at[0], j[0], at[2]});
      };
      const auto finish = [&](const Expr& sum, const Index& at) { return sum / real(7) + build.broadcast(c, at); };
      cases.expect(build.reduce(Reducer::sum, DType::f32, {2, 19, 35}, {49}, product, finish), sums(2 * 49));
    }
  });
}

TEST_P(Backend, SoftmaxAndLayerNormalisation) {
  check([](Cases& cases) {
    for (const Shape& shape : {Shape{4, 16, 75}, Shape{7, 1000, 1}, Shape{33, 5, 1}}) {
      // exp overflows on these unless the maximum is taken off first.
      cases.begin("softmax of " + to_string(shape));
      const ValueId x = cases.input(cases.random.reals(shape, 295, 305));
      cases.expect(softmax(cases.build, x, 1), roundings(16 + 4 * std::sqrt(shape[1])));

      // The squares of these overflow FP16, and their mean cancels all but a hundredth of them.
      cases.begin("layer normalisation of " + to_string(shape));
      cases.expect(standardised(cases.build, x, 1), roundings(4 + 2 * std::sqrt(shape[1]), 150));
    }
  });
}

}  // namespace
}  // namespace foveal::test
