#pragma once

#include <cmath>

#include "backend/cpu/conv/conv.h"
#include "backend/cpu/cpu_backend.h"
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "support/random.h"

namespace foveal::test {

struct LayerShape {
  int64_t inputs;
  int64_t outputs;
  int64_t height;
  int64_t width;
  int64_t taps = 3;
  int64_t stride = 1;
  int64_t padding = 1;
  int64_t batch = 1;
  int64_t dilation = 1;
  int64_t groups = 1;
};

/// One convolution whose results have a deviation of about 1, to run in any way that the caller chooses.
class Layer {
 public:
  explicit Layer(const LayerShape& shape) {
    Random random(1);
    const int64_t inputs = shape.inputs / shape.groups;
    const float bound = 3 / std::sqrt(static_cast<float>(inputs * shape.taps * shape.taps));
    const ir::Slide slide{shape.taps, shape.stride, shape.dilation, shape.padding, shape.padding};
    input_ = random.reals({shape.batch, shape.inputs, shape.height, shape.width}, -1, 1);
    problem_.window = {slide, slide};
    problem_.groups = shape.groups;
    problem_.weights = random.reals({shape.outputs, inputs, shape.taps, shape.taps}, -bound, bound);
    problem_.bias = random.reals({shape.outputs}, -1, 1);
    ir::Builder builder(graph_);
    const ir::ValueId output = builder.conv(builder.input("x", DType::f32, input_.shape()), problem_.weights,
                                            problem_.bias, problem_.window, shape.groups);
    builder.output("y", output);
    output_shape_ = builder.shape(output);
    problem_.input = channels_last(0, input_.shape());
    problem_.output = channels_last(1, output_shape_);
  }

  const backend::cpu::ConvProblem& problem() const { return problem_; }
  Tensor& input() { return input_; }
  Tensor expected() const { return ir::evaluate(graph_, {input_}).front(); }

  template <class Choice>
  Tensor run(const Choice& choice, const backend::cpu::Routines& routines) const {
    std::vector<float> input(static_cast<size_t>(input_.size()));
    for (int64_t i = 0; i < input_.size(); ++i) input[place(problem_.input, i)] = input_.real_at(i);
    Tensor result(DType::f32, output_shape_);
    std::vector<float> output(static_cast<size_t>(result.size()), NAN);

    Team team(3);
    const auto kernel = make_conv(problem_, choice, routines);
    const int64_t bytes = kernel->shared_bytes() + team.size() * kernel->own_bytes();
    const auto scratch = backend::cpu::allocate_zeroed(bytes);
    std::fill_n(scratch.get(), bytes, std::byte{0xff});  // NaN
    const std::array buffers = {reinterpret_cast<std::byte*>(input.data()),
                                reinterpret_cast<std::byte*>(output.data())};
    kernel->run({buffers, team, {}, scratch.get(), kernel->shared_bytes(), kernel->own_bytes()});
    for (int64_t i = 0; i < result.size(); ++i) result.set_real(i, output[place(problem_.output, i)]);
    return result;
  }

 private:
  static backend::cpu::Image channels_last(int buffer, const Shape& shape) {
    return {buffer,  0, shape[0], shape[1], shape[2], shape[3], shape[1] * shape[2] * shape[3], shape[1] * shape[3],
            shape[1]};
  }

  /// Where the element that is `i`-th in NCHW order lies.
  static size_t place(const backend::cpu::Image& image, int64_t i) {
    const int64_t plane = i / image.width / image.height;
    return static_cast<size_t>(image.at(plane / image.channels, i / image.width % image.height, i % image.width) +
                               plane % image.channels);
  }

  ir::Graph graph_;
  Tensor input_;
  Shape output_shape_;
  backend::cpu::ConvProblem problem_;
};

}  // namespace foveal::test
