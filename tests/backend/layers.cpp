#include "backend/layers.h"

#include <algorithm>

namespace foveal::test {
namespace {

using ir::real;

ir::Slide random_slide(Random& random, int64_t extent) {
  while (true) {
    ir::Slide slide{random.pick({1, 1, 2, 3, 3, 3, 4, 5, 7}), random.pick({1, 1, 1, 2, 2, 3}),
                    random.pick({1, 1, 1, 2, 3})};
    slide.pad_before = random.integer(0, slide.span() - 1);
    slide.pad_after = random.integer(0, slide.span() - 1);
    if (slide.pad_before + extent + slide.pad_after >= slide.span()) return slide;
  }
}

Expr clipped(const Expr& x, float low, float high) { return min(max(x, real(low)), real(high)); }

Expr activated(const Expr& x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return max(x, real(0));
    case Activation::silu: return x * ir::apply(Fn::sigmoid, {x});
    case Activation::leaky_relu: return select(less(x, real(0)), x * real(0.1F), x);
    case Activation::clip: return clipped(x, -0.5F, 1.5F);
    case Activation::hard_swish: return x * clipped(x * real(1.0F / 6) + real(0.5F), 0, 1);
    case Activation::gelu: return x * real(0.5F) * (ir::apply(Fn::erf, {x * real(0.70710678F)}) + real(1));
    case Activation::sigmoid: return ir::apply(Fn::sigmoid, {x});
    case Activation::tanh: return ir::apply(Fn::tanh, {x});
    case Activation::mish: return x * ir::apply(Fn::tanh, {ir::apply(Fn::log, {ir::apply(Fn::exp, {x}) + real(1)})});
  }
  return x;
}

}  // namespace

Tensor filled(Shape shape, float value) {
  Tensor tensor(DType::f32, std::move(shape));
  for (float& element : tensor.as<float>()) element = value;
  return tensor;
}

ir::Window square(int64_t size, int64_t stride) {
  const ir::Slide slide{size, stride, 1, (size - 1) / 2, (size - 1) / 2};
  return {slide, slide};
}

ir::Window random_window(Random& random, const Shape& input) {
  return {random_slide(random, input[2]), random_slide(random, input[3])};
}

int64_t random_channels(Random& random, int64_t most) {
  return random.one_in(3) ? random.integer(1, most) : 8 * random.integer(1, most / 8);
}

std::string described(const ir::Window& window) {
  const auto& [y, x] = window;
  return fmt::format("{}x{} stride {}x{} dilation {}x{} pads {}+{},{}+{}", y.size, x.size, y.stride, x.stride,
                     y.dilation, x.dilation, y.pad_before, y.pad_after, x.pad_before, x.pad_after);
}

ValueId Layers::conv(ValueId input, int64_t channels, const ir::Window& window, Activation activation, int64_t groups) {
  const Shape shape = cases_.build.shape(input);
  cases_.note(fmt::format("conv of {} to {} channels, {}, {} groups, activation {}", foveal::to_string(shape), channels,
                          described(window), groups, static_cast<int>(activation)));
  const int64_t terms = shape[1] / groups * window.y.size * window.x.size;
  terms_ += terms;
  ++layers_;
  // An activation drops about half of the variance.
  const float limit = std::sqrt((activation == Activation::none ? 3.0F : 6.0F) / static_cast<float>(terms));
  Tensor weights = cases_.random.reals({channels, shape[1] / groups, window.y.size, window.x.size}, -limit, limit);
  std::optional<Tensor> bias;
  if (!cases_.random.one_in(5)) bias = cases_.random.reals({channels}, -0.5F, 0.5F);
  return activate(cases_.build.conv(input, std::move(weights), std::move(bias), window, groups), activation);
}

ValueId Layers::activate(ValueId id, Activation activation) {
  if (activation == Activation::none) return id;
  return cases_.each(id, [&](const Expr& x) { return activated(x, activation); });
}

}  // namespace foveal::test
