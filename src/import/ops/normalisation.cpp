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
  node.ignore("spatial");  // MXNet writes 0 with values per channel, and other shapes are refused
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

/// The statistics of a tensor over some axes. The variance is summed about the mean, so nothing cancels.
class Moments {
 public:
  /// Over the axes from `first_axis` on, with the attribute `epsilon`.
  Moments(Node& node, ValueId input, size_t first_axis)
      : Moments(node, input, axis_range(first_axis, node.builder().shape(input).size()), node.real("epsilon", 1e-5F)) {}

  Moments(const Node& node, ValueId input, const std::vector<size_t>& over, float epsilon)
      : node_(node), input_(input) {
    const ReducedAxes axes(node.builder().shape(input), over);
    mean_ = mean_over(node, axes, [&](const Index& at) { return node.load(input_, at); });
    inverse_deviation_ = reduce_over(
        node, axes, ir::Reducer::sum, DType::f32, [&](const Index& at) { return centred(at) * centred(at); },
        [&](const Expr& total) {
          return real(1) / call(Fn::sqrt, total / real(static_cast<float>(axes.count())) + real(epsilon));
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
  const Moments moments(node, node.real_input(0), checked_axis(node.integer("axis", -1), shape.size()));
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
  const Moments moments(node, node.real_input(0), 2);
  return node.map(DType::f32, shape, [&](const Index& at) {
    return moments.standardised(at) * per_channel(node, 1, at[1]) + per_channel(node, 2, at[1]);
  });
}

ValueId group_normalization(Node& node) {
  node.ignore("stash_type");
  const Shape shape = shape_of_rank(node, 0, 2);
  const auto groups = node.required<int64_t>("num_groups");
  if (groups < 1 || shape[1] == 0 || shape[1] % groups != 0)
    refuse("{} channels do not form {} groups", shape[1], groups);
  const int64_t size = shape[1] / groups;
  Shape grouped = with(shape, 1, size);
  grouped.insert(grouped.begin() + 1, groups);
  const Moments moments(node, node.builder().reshape(node.real_input(0), checked_size(grouped)), 2);
  return node.map(DType::f32, shape, [&](const Index& at) {
    Index from = with(at, 1, floor_mod(at[1], size));
    from.insert(from.begin() + 1, floor_div(at[1], size));
    // Before opset 21 there is a value for each group.
    const auto operand = [&](size_t i) {
      return node.shape(i) == Shape{groups} ? node.load(node.real_input(i), {from[1]}) : per_channel(node, i, at[1]);
    };
    return moments.standardised(from) * operand(1) + operand(2);
  });
}

ValueId mean_variance_normalization(Node& node) {
  const auto axes = checked_axes(node.attribute<Integers>("axes").value_or(Integers{0, 2, 3}), node.shape(0).size());
  // The specification adds 1e-9 to the deviation.
  const Moments moments(node, node.real_input(0), axes, 1e-18F);
  return node.map(DType::f32, node.shape(0), [&](const Index& at) { return moments.standardised(at); });
}

ValueId rms_normalization(Node& node) {
  node.ignore("stash_type");
  const ValueId x = node.real_input(0);
  const Shape shape = node.shape(0);
  const ReducedAxes axes(shape, axis_range(checked_axis(node.integer("axis", -1), shape.size()), shape.size()));
  const Expr epsilon = real(node.real("epsilon", 1e-5F));
  const ValueId scale = broadcastable(node, node.real_input(1), shape);
  const ValueId power = mean_over(node, axes, [&](const Index& at) { return node.load(x, at) * node.load(x, at); });
  return node.map(DType::f32, shape, [&](const Index& at) {
    return node.load(x, at) / call(Fn::sqrt, node.broadcast(power, at) + epsilon) * node.broadcast(scale, at);
  });
}

ValueId lp_normalization(Node& node) {
  const Shape shape = node.shape(0);
  const ValueId lengths = Norm(node).over(node, {shape, {checked_axis(node.integer("axis", -1), shape.size())}});
  return node.map(DType::f32, shape, [&](const Index& at) {
    const Expr length = node.broadcast(lengths, at);
    return select(equal(length, real(0)), real(0), node.load(node.input(0), at) / length);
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
    return select(is_within(channel, shape[1]), value * value, real(0));
  };
  return node.reduce(ir::Reducer::sum, DType::f32, shape, {size}, square, [&](const Expr& total, const Index& at) {
    return node.load(x, at) / ir::apply(Fn::pow, {bias + alpha * total, beta});
  });
}

}  // namespace

OperatorTable normalisation_operators() {
  return {
      {"BatchNormalization",
       {batch_normalization, "Not in training mode. One value per channel, whatever `spatial` says."}},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LRN", lrn},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", lp_normalization},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
  };
}

}  // namespace foveal::importer::ops
