#pragma once

#include "backend/cases.h"

namespace foveal::test {

enum class Activation : uint8_t { none, relu, silu, leaky_relu, clip, hard_swish, gelu, sigmoid, tanh, mish };
constexpr int kActivations = 10;

Tensor filled(Shape shape, float value);
/// A square window with the padding that keeps the size at stride 1.
ir::Window square(int64_t size, int64_t stride = 1);
/// Up to 7x7, with any stride, dilation and padding, that fits an NCHW input.
ir::Window random_window(Random& random, const Shape& input);
/// From 1 to `most`. Two in three are multiples of 8, which take the vector paths.
int64_t random_channels(Random& random, int64_t most);
std::string described(const ir::Window& window);

/// Adds layers to a case, keeping activations at a deviation of about 1, and counts what they round.
class Layers {
 public:
  Layers(Cases& cases, std::string description) : cases_(cases) { cases.begin(std::move(description)); }

  ValueId conv(ValueId input, int64_t channels, const ir::Window& window, Activation activation = Activation::none,
               int64_t groups = 1);
  ValueId activate(ValueId id, Activation activation);
  /// Makes an output, with the accuracy of all the layers so far.
  void expect(ValueId id) { cases_.expect(id, sums(terms_, layers_)); }

 private:
  Cases& cases_;
  int64_t terms_ = 0;
  int layers_ = 0;
};

}  // namespace foveal::test
