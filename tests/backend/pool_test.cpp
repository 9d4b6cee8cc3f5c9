#include <limits>

#include "backend/harness.h"
#include "backend/layers.h"

namespace foveal::test {
namespace {

using ir::Pooling;

ValueId random_pool(Cases& cases, ValueId input, Pooling pooling) {
  const Shape shape = cases.build.shape(input);
  ir::Window window = random_window(cases.random, shape);
  // A dilated window could step over a whole input, and the maximum of nothing is not defined.
  for (ir::Slide* slide : {&window.y, &window.x}) {
    slide->pad_before = std::min(slide->pad_before, slide->size / 2);
    slide->pad_after = std::min(slide->pad_after, slide->size / 2);
    if (slide->span() > std::min(shape[2], shape[3])) slide->dilation = 1;
  }
  const bool ceil_mode = cases.random.one_in(2);
  cases.note(fmt::format("pooling {} of {}, {}, ceil mode {}", static_cast<int>(pooling), foveal::to_string(shape),
                         described(window), ceil_mode));
  return cases.build.pool(input, pooling, window, ceil_mode);
}

TEST_P(Backend, PoolsOfAnyWindow) {
  check([](Cases& cases) {
    Random& random = cases.random;
    for (int i = 0; i < 12; ++i) {
      cases.begin("pool");
      const auto pooling = static_cast<Pooling>(i % 3);
      const Shape shape = {random.integer(1, 3), random_channels(random, 72), random.integer(7, 20),
                           random.integer(7, 20)};
      // Mostly negative, so that padding which counts as zero wins a maximum.
      const ValueId input = cases.input(random.reals(shape, -2, 0.1F));
      cases.expect(random_pool(cases, input, pooling), pooling == Pooling::max ? kExact : sums(49));
    }
  });
}

TEST_P(Backend, PoolsBetweenConvolutions) {
  check([](Cases& cases) {
    for (int i = 0; i < 6; ++i) {
      Layers layers(cases, "pool of a channel slice");
      const int64_t channels = i < 3 ? 32 : 11;
      const ValueId x = layers.conv(cases.input({2, 8, 13, 10}), 2 * channels, square(1));
      const ValueId slice = cases.build.slice(x, 1, channels, channels);
      layers.expect(layers.conv(random_pool(cases, slice, static_cast<Pooling>(i % 3)), 8, square(1)));
    }
  });
}

TEST_P(Backend, MaxPoolPassesNanOn) {
  check([](Cases& cases) {
    cases.begin("a NaN among numbers");
    Tensor data = cases.random.reals({1, 24, 6, 6}, -1, 1);
    for (int64_t i = 0; i < data.size(); i += 41) data.set_real(i, std::numeric_limits<float>::quiet_NaN());
    cases.expect_with_nans(cases.build.pool(cases.input(data), Pooling::max, square(3, 2)), kExact);
  });
}

/// Sizes that no block of outputs divides, and enough of them for the cost model to want such blocks.
void windows_between_convolutions(Cases& cases) {
  Random& random = cases.random;
  for (int i = 0; i < 6; ++i) {
    Layers layers(cases, "a window over many pixels");
    const int64_t channels = random.pick({24, 40, 20});
    const ValueId x = layers.conv(cases.input({2, 2, 59, 67}), channels, square(1));
    ir::Window window = square(random.pick({3, 3, 5}), random.integer(1, 2));
    if (i >= 4) window.y = {3, 2, 2, 1, 2};
    const ValueId y = i % 2 == 0 ? layers.conv(x, channels, window, Activation::silu, channels)
                                 : cases.build.pool(x, i == 3 ? Pooling::average : Pooling::max, window, i == 1);
    layers.expect(layers.conv(y, 8, square(1)));
  }
}

TEST_P(Backend, WindowsOverManyPixels) { check(windows_between_convolutions); }

TEST_P(Backend, HeavyWindowsFromAllOverTheList) { check_rivals(windows_between_convolutions, 12); }

}  // namespace
}  // namespace foveal::test
