#include "import/caffe/layer.h"

namespace foveal::importer::caffe {
namespace {

Values relu(Layer& layer) {
  const Field& given = layer.parameters("relu_param");
  given.ignore({"engine"});
  const float slope = given.real("negative_slope", 0);
  return {slope == 0 ? layer.node("Relu", {layer.bottom()})
                     : layer.node("LeakyRelu", {layer.bottom()}, {{"alpha", slope}})};
}

Values relu6(Layer& layer) { return {layer.node("Clip", {layer.bottom(), layer.scalar(0), layer.scalar(6)})}; }
Values absolute(Layer& layer) { return {layer.node("Abs", {layer.bottom()})}; }

Values sigmoid(Layer& layer) {
  layer.parameters("sigmoid_param").ignore({"engine"});
  return {layer.node("Sigmoid", {layer.bottom()})};
}

Values hyperbolic_tangent(Layer& layer) {
  layer.parameters("tanh_param").ignore({"engine"});
  return {layer.node("Tanh", {layer.bottom()})};
}

Values elu(Layer& layer) {
  return {layer.node("Elu", {layer.bottom()}, {{"alpha", layer.parameters("elu_param").real("alpha", 1)}})};
}

Values dropout(Layer& layer) {
  layer.parameters("dropout_param").ignore({"dropout_ratio"});
  return {layer.node("Identity", {layer.bottom()})};
}

/// Leaves out a step that changes nothing.
Value with_number(Layer& layer, const char* type, const Value& x, float number, float neutral) {
  return number == neutral ? x : layer.node(type, {x, layer.scalar(number)});
}

Values power(Layer& layer) {
  const Field& given = layer.parameters("power_param");
  const Value scaled = with_number(layer, "Mul", layer.bottom(), given.real("scale", 1), 1);
  const Value shifted = with_number(layer, "Add", scaled, given.real("shift", 0), 0);
  return {with_number(layer, "Pow", shifted, given.real("power", 1), 1)};
}

Values eltwise(Layer& layer) {
  const Field& given = layer.parameters("eltwise_param");
  given.ignore({"stable_prod_grad"});
  const std::string_view operation = given.choice("operation", {"PROD", "SUM", "MAX"}, "SUM");
  Values terms = layer.bottoms();
  if (const auto factors = operation == "SUM" ? given.list<float>("coeff") : std::vector<float>(); !factors.empty()) {
    if (factors.size() != terms.size()) fail(ErrorKind::model, "it needs a 'coeff' for each bottom, or none");
    for (size_t i = 0; i < terms.size(); ++i) terms[i] = with_number(layer, "Mul", terms[i], factors[i], 1);
  }
  Value result = terms.front();
  for (const Value& term : std::span(terms).subspan(1)) {
    if (term.rank != result.rank) fail(ErrorKind::model, "its bottoms differ in shape");
    result = layer.node(operation == "SUM" ? "Add" : operation == "MAX" ? "Max" : "Mul", {result, term});
  }
  return {result};
}

/// Caffe lines an operand up with `x` from an axis on, and ONNX from the last axis back.
Value lined_up(Layer& layer, const Value& operand, size_t axis, const Value& x) {
  if (axis + operand.rank > x.rank) fail(ErrorKind::model, "its second operand has too many axes");
  Integers added;
  for (size_t i = operand.rank; i < x.rank - axis; ++i) added.push_back(static_cast<int64_t>(i));
  return added.empty() ? operand : layer.node("Unsqueeze", {operand, layer.integers(added)}, {}, x.rank - axis);
}

Values prelu(Layer& layer) {
  const Field& given = layer.parameters("prelu_param");
  given.ignore({"filler"});
  const Value slopes = layer.constant(layer.weights(1)[0], {given.flag("channel_shared", false) ? 1 : -1});
  return {layer.node("PRelu", {layer.bottom(), lined_up(layer, slopes, layer.axis(1), layer.bottom())})};
}

/// The blobs are running sums of the mean and the variance, and the weight of those sums. A Scale layer has the rest.
Values batch_norm(Layer& layer) {
  const Field& given = layer.parameters("batch_norm_param");
  given.ignore({"moving_average_fraction"});
  if (!given.flag("use_global_stats", true)) fail(ErrorKind::model, "'use_global_stats: false' is for training");
  const std::vector<Tensor> blobs = layer.weights(3);
  const int64_t channels = blobs[0].size();
  const float weight = blobs[2].real_at(0);
  const auto filled = [&](float value) {
    return layer.constant(Tensor::of(DType::f32, {channels}, std::vector(static_cast<size_t>(channels), value)));
  };
  const auto average = [&](const Tensor& sums) {
    return with_number(layer, "Mul", layer.constant(sums, {channels}), weight == 0 ? 0 : 1 / weight, 1);
  };
  return {layer.node("BatchNormalization", {layer.bottom(), filled(1), filled(0), average(blobs[0]), average(blobs[1])},
                     {{"epsilon", given.real("eps", 1e-5F)}})};
}

/// Scale multiplies and may then add. Bias adds. The first operand is learnt, unless a second bottom gives it.
template <bool kScales>
Values scale_or_bias(Layer& layer) {
  const Field& given = layer.parameters(kScales ? "scale_param" : "bias_param");
  given.ignore({"filler", "bias_filler"});
  Values operands = layer.bottoms();
  if (operands.size() > 2) fail(ErrorKind::model, "it needs one or two bottoms, not {}", operands.size());
  const size_t learnt = 2 - operands.size() + (kScales && given.flag("bias_term", false) ? 1 : 0);
  const bool is_vector = given.integer("num_axes", 1) == 1 && operands.size() == 1;
  for (const Tensor& blob : layer.weights(learnt))
    operands.push_back(layer.constant(blob, is_vector ? Shape{-1} : blob.shape()));

  const size_t axis = layer.axis(given.integer("axis", 1));
  Value result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    result = layer.node(kScales && i == 1 ? "Mul" : "Add", {result, lined_up(layer, operands[i], axis, result)});
  }
  return {result};
}

}  // namespace

LayerTable elementwise_layers() {
  return {
      {"absval", absolute},
      {"batchnorm", batch_norm},
      {"bias", scale_or_bias<false>},
      {"dropout", dropout},
      {"eltwise", eltwise},
      {"elu", elu},
      {"power", power},
      {"prelu", prelu},
      {"relu", relu},
      {"relu6", relu6},
      {"scale", scale_or_bias<true>},
      {"sigmoid", sigmoid},
      {"tanh", hyperbolic_tangent},
  };
}

}  // namespace foveal::importer::caffe
