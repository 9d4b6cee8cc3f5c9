#include "passes/net.h"

#include <cmath>

namespace foveal::test {

using namespace ir;

Target cpu_like() { return {.step_cost = 4096, .unroll_limit = 4}; }

Target gpu_like(bool half_storage) {
  return {.half_storage = half_storage,
          .conv_takes_any_strides = true,
          .merged_filters = 4,
          .step_cost = 20'000'000,
          .unroll_limit = 16,
          .row_limit = 64,
          .attention_limit = half_storage ? 128 : 0,
          .split_below = 64,
          .lazy_select = true,
          .parallel_steps = true,
          .pixel_alignment = 8};
}

ValueId Net::input(const Shape& shape) {
  inputs.push_back(random.reals(shape, -1, 1));
  return build.input("x", DType::f32, shape);
}

ValueId Net::conv(ValueId x, int64_t channels, int64_t size, int64_t stride) {
  const int64_t depth = build.shape(x)[1];
  const float limit = std::sqrt(3.0F / static_cast<float>(depth * size * size));
  const Slide slide{size, stride, 1, size / 2, size / 2};
  const Tensor weights = random.reals({channels, depth, size, size}, -limit, limit);
  return build.conv(x, weights, random.reals({channels}, -0.5F, 0.5F), {slide, slide});
}

ValueId Net::max_pool(ValueId x) { return build.pool(x, Pooling::max, {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}); }

ValueId Net::batch_norm(ValueId x) {
  const Shape shape = build.shape(x);
  const ValueId mean = build.constant(random.reals({shape[1]}, -0.5F, 0.5F));
  const ValueId scale = build.constant(random.reals({shape[1]}, 0.5F, 1.5F));
  const ValueId shift = build.constant(random.reals({shape[1]}, -0.5F, 0.5F));
  return build.map(DType::f32, shape, [&](const Index& at) {
    return (build.load(x, at) - build.load(mean, {at[1]})) * build.load(scale, {at[1]}) + build.load(shift, {at[1]});
  });
}

ValueId Net::unary(Fn fn, ValueId x) {
  return mapped(build, x, [&](const Expr& value) { return apply(fn, {value}); });
}

ValueId Net::upsample(ValueId x) {
  const Shape shape = build.shape(x);
  return build.map(DType::f32, {shape[0], shape[1], shape[2] * 2, shape[3] * 2}, [&](const Index& at) {
    return build.load(x, {at[0], at[1], floor_div(at[2], 2), floor_div(at[3], 2)});
  });
}

}  // namespace foveal::test
