#include "import/ops/axes.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

using ir::real;

/// Loads input `i`, which holds a real for each channel of input 0.
Expr per_channel(Node& node, size_t i, const Expr& channel) {
  if (node.shape(i) != Shape{node.shape(0)[1]}) {
    refuse("input {} is {}, not a value per channel of {}", i, to_string(node.shape(i)), to_string(node.shape(0)));
  }
  return node.load(node.real_input(i), {channel});
}

ValueId batch_normalization(Node& node) {
  if (node.flag("training_mode")) refuse("it is in training mode; export the model for inference");
  if (!node.flag("spatial", true)) refuse("spatial=0 is not supported");
  node.ignore("momentum");
  const Expr epsilon = real(node.real("epsilon", 1e-5F));
  const Shape shape = shape_of_rank(node, 0, 2);
  const ValueId scale = node.map(DType::f32, {shape[1]}, [&](const Index& at) {
    return per_channel(node, 1, at[0]) / call(Fn::sqrt, per_channel(node, 4, at[0]) + epsilon);
  });
  const ValueId shift = node.map(DType::f32, {shape[1]}, [&](const Index& at) {
    return per_channel(node, 2, at[0]) - per_channel(node, 3, at[0]) * node.load(scale, at);
  });
  return node.map(DType::f32, shape, [&](const Index& at) {
    return node.load(node.real_input(0), at) * node.load(scale, {at[1]}) + node.load(shift, {at[1]});
  });
}

/// The statistics of input 0 over its last axes. The variance is summed about the mean, so nothing cancels.
class Moments {
 public:
  Moments(Node& node, size_t first_axis) : node_(node), input_(node.real_input(0)) {
    const Shape shape = node.shape(0);
    const ReducedAxes axes(shape, axis_range(first_axis, shape.size()));
    const Expr epsilon = real(node.real("epsilon", 1e-5F));
    mean_ = mean_over(node, axes, [&](const Index& at) { return node.load(input_, at); });
    inverse_deviation_ = reduce_over(
        node, axes, ir::Reducer::sum, DType::f32, [&](const Index& at) { return centred(at) * centred(at); },
        [&](const Expr& total) {
          return real(1) / call(Fn::sqrt, total / real(static_cast<float>(axes.count())) + epsilon);
        });
  }

  ValueId mean() const { return mean_; }
  ValueId inverse_deviation() const { return inverse_deviation_; }
  Expr standardised(const Index& at) const { return centred(at) * node_.broadcast(inverse_deviation_, at); }

 private:
  Expr centred(const Index& at) const { return node_.load(input_, at) - node_.broadcast(mean_, at); }

  const Node& node_;
  ValueId input_;
  ValueId mean_ = -1;
  ValueId inverse_deviation_ = -1;
};

ValueId layer_normalization(Node& node) {
  node.ignore("stash_type");
  const Shape shape = node.shape(0);
  const Moments moments(node, checked_axis(node.integer("axis", -1), shape.size()));
  node.set_output(1, moments.mean());
  node.set_output(2, moments.inverse_deviation());
  return node.map(DType::f32, shape, [&](const Index& at) {
    const auto operand = [&](size_t i) { return node.broadcast(broadcastable(node, node.real_input(i), shape), at); };
    const Expr scaled = moments.standardised(at) * operand(1);
    return node.has_input(2) ? scaled + operand(2) : scaled;
  });
}

ValueId instance_normalization(Node& node) {
  const Shape shape = shape_of_rank(node, 0, 3);
  const Moments moments(node, 2);
  return node.map(DType::f32, shape, [&](const Index& at) {
    return moments.standardised(at) * per_channel(node, 1, at[1]) + per_channel(node, 2, at[1]);
  });
}

ValueId lrn(Node& node) {
  const Shape shape = shape_of_rank(node, 0, 3);
  const ValueId x = node.real_input(0);
  const auto size = node.required<int64_t>("size");
  const Expr alpha = real(node.real("alpha", 1e-4F) / static_cast<float>(size));
  const Expr beta = real(node.real("beta", 0.75F));
  const Expr bias = real(node.real("bias", 1));
  const auto square = [&](const Index& at, const Index& tap) {
    const Expr channel = at[1] + tap[0] - (size - 1) / 2;
    const Expr value = node.load(x, with(at, 1, channel));
    return select(less(ir::integer(-1), channel) * less(channel, ir::integer(shape[1])), value * value, real(0));
  };
  return node.reduce(ir::Reducer::sum, DType::f32, shape, {size}, square, [&](const Expr& total, const Index& at) {
    return node.load(x, at) / ir::apply(Fn::pow, {bias + alpha * total, beta});
  });
}

template <bool kLogarithm>
ValueId softmax(Node& node) {
  const ValueId x = node.real_input(0);
  const Shape shape = node.shape(0);
  // Before opset 13 the axis and all those after it count as one.
  const bool flattens = node.opset() < 13;
  const size_t axis = checked_axis(node.integer("axis", flattens ? 1 : -1), shape.size());
  const ReducedAxes axes(shape, axis_range(axis, flattens ? shape.size() : axis + 1));

  const ValueId peak =
      reduce_over(node, axes, ir::Reducer::max, DType::f32, [&](const Index& at) { return node.load(x, at); });
  const auto lowered = [&](const Index& at) { return node.load(x, at) - node.broadcast(peak, at); };
  const auto weight = [&](const Index& at) { return call(Fn::exp, lowered(at)); };
  const ValueId total = reduce_over(node, axes, ir::Reducer::sum, DType::f32, weight);
  return node.map(DType::f32, shape, [&](const Index& at) {
    const Expr sum = node.broadcast(total, at);
    return kLogarithm ? lowered(at) - call(Fn::log, sum) : weight(at) / sum;
  });
}

}  // namespace

OperatorTable normalisation_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LRN", lrn},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", softmax<true>},
      {"Softmax", softmax<false>},
  };
}

}  // namespace foveal::importer::ops
