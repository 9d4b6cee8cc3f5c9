// Convolutions among the other layers: what the passes fuse, and the channel slices that they leave.
#include "backend/harness.h"
#include "backend/layers.h"

namespace foveal::test {
namespace {

using enum Activation;

TEST_P(Convolution, EveryActivation) {
  check([](Cases& cases) {
    for (int activation = 1; activation < kActivations; ++activation) {
      Layers layers(cases, "activation");
      const int64_t channels = random_channels(cases.random, 40);
      const ValueId x = layers.conv(cases.input({1, 16, 7, 9}), channels, square(activation % 2 == 0 ? 1 : 3),
                                    static_cast<Activation>(activation));
      layers.expect(activation % 3 == 0 ? x : layers.conv(x, 8, square(1)));
    }
  });
}

TEST_P(Convolution, ResidualsAndOtherLoadsInEpilogues) {
  check([](Cases& cases) {
    for (const int64_t channels : {32, 13}) {
      const Shape shape = {2, channels, 11, 6};
      {
        Layers layers(cases, "residuals after and before the activation");
        const ValueId x = layers.conv(cases.input(shape), channels, square(1), silu);
        const ValueId y = cases.combine(Fn::add, x, layers.conv(x, channels, square(3), silu));
        const ValueId z = layers.activate(cases.combine(Fn::add, layers.conv(y, channels, square(1)), x), relu);
        layers.expect(layers.conv(z, 8, square(1)));
      }
      {
        Layers layers(cases, "a residual in the caller's layout");
        const ValueId x = cases.input(shape);
        layers.expect(cases.combine(Fn::add, layers.conv(x, channels, square(3), relu), x));
      }
      {
        Layers layers(cases, "scales per channel, per image and channel, and per pixel");
        ValueId x = layers.conv(cases.input(shape), channels, square(3), relu);
        x = cases.combine(Fn::mul, x, cases.build.constant(cases.random.reals({channels, 1, 1}, 0.5F, 1)));
        x = cases.combine(Fn::mul, x, cases.input(cases.random.reals({2, channels, 1, 1}, 0.5F, 1)));
        layers.expect(cases.combine(Fn::sub, cases.input({11, 6}), x));
      }
    }
  });
}

TEST_P(Convolution, ChannelSlicesInAndOut) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    for (const int64_t half : {16, 24, 12, 5}) {
      Layers layers(cases, "split, bottleneck, concat");
      const Shape shape = {cases.random.integer(1, 2), 8, cases.random.integer(3, 14), cases.random.integer(3, 14)};
      const ValueId both = layers.conv(cases.input(shape), 2 * half, square(1), silu);
      const ValueId left = build.slice(both, 1, 0, half);
      const ValueId right = build.slice(both, 1, half, half);
      const ValueId deep = cases.combine(Fn::add, right, layers.conv(right, half, square(3), silu));
      const ValueId depthwise = layers.conv(deep, half, square(3), relu, half);
      layers.expect(layers.conv(build.concat({left, right, deep, depthwise}, 1), 24, square(1)));
    }
    Layers layers(cases, "siblings of unaligned widths, joined as an output and for another layer");
    const ValueId x = layers.conv(cases.input({2, 8, 9, 5}), 32, square(1), relu);
    const ValueId joined = build.concat({layers.conv(x, 3, square(1), relu), layers.conv(x, 16, square(1), relu),
                                         layers.conv(x, 21, square(3), silu), x},
                                        1);
    layers.expect(joined);
    layers.expect(layers.conv(build.slice(joined, 1, 1, 64), 8, square(3)));
  });
}

TEST_P(Convolution, ViewsOfRowsColumnsAndImages) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    Layers layers(cases, "crops, every other pixel, a transpose, and joins along each axis");
    const ValueId x = layers.conv(cases.input({2, 8, 12, 12}), 16, square(1), relu);
    const ValueId cropped = layers.conv(build.slice(build.slice(x, 2, 1, 6), 3, 5, 6), 16, square(3), relu);
    const ValueId sparse = layers.conv(build.slice(build.slice(x, 2, 1, 6, 2), 3, 0, 6, 2), 16, square(3), relu);
    const ValueId turned = layers.conv(build.transpose(x, {0, 1, 3, 2}), 16, square(3, 2), relu);
    layers.expect(layers.conv(build.concat({cropped, sparse}, 2), 8, square(3)));
    layers.expect(layers.conv(build.concat({turned, cropped}, 3), 8, square(1)));
    layers.expect(layers.conv(build.concat({sparse, build.slice(turned, 0, 1, 1)}, 0), 8, square(1)));
  });
}

TEST_P(Convolution, PyramidWithPoolsUpsamplingAndAHead) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    Layers layers(cases, "pyramid");
    const ValueId fine = layers.conv(cases.input({2, 3, 28, 20}), 16, square(3, 2), silu);
    const ValueId coarse = layers.conv(fine, 16, square(3, 2), silu);
    const ValueId once = build.pool(coarse, ir::Pooling::max, square(5));
    const ValueId twice = build.pool(once, ir::Pooling::max, square(5));
    const ValueId top = layers.conv(build.concat({coarse, once, twice}, 1), 24, square(1), tanh);
    const ValueId enlarged = build.map(DType::f32, {2, 24, 14, 10}, [&](const Index& at) {
      return build.load(top, {at[0], at[1], floor_div(at[2], 2), floor_div(at[3], 2)});
    });
    const ValueId near = layers.conv(build.concat({enlarged, fine}, 1), 21, square(1));
    const ValueId far = layers.conv(top, 21, square(3));
    const ValueId head = build.concat({build.reshape(near, {2, 21, 140}), build.reshape(far, {2, 21, 35})}, 2);
    layers.expect(build.concat({build.slice(head, 1, 0, 4), layers.activate(build.slice(head, 1, 4, 17), sigmoid)}, 1));
  });
}

TEST_P(Convolution, SqueezeAndExcitationThenAShuffle) {
  check([](Cases& cases) {
    ir::Builder& build = cases.build;
    Layers layers(cases, "squeeze and excitation");
    const ValueId x = layers.conv(cases.input({3, 8, 7, 5}), 40, square(3), hard_swish);
    const ValueId mean = build.reduce(
        ir::Reducer::sum, DType::f32, {3, 40, 1, 1}, {7, 5},
        [&](const Index& at, const Index& pixel) {
          return build.load(x, {at[0], at[1], pixel[0], pixel[1]});
        },
        [](const Expr& sum, const Index&) { return sum / ir::real(35); });
    const ValueId gate = layers.conv(layers.conv(mean, 10, {}, relu), 40, {}, sigmoid);
    const ValueId split = build.reshape(cases.combine(Fn::mul, x, gate), {3, 2, 20, 7, 5});
    layers.expect(layers.conv(build.reshape(build.transpose(split, {0, 2, 1, 3, 4}), {3, 40, 7, 5}), 16, square(1)));
  });
}

}  // namespace
}  // namespace foveal::test
