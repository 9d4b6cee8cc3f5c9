// Layers that look at a neighbourhood, or at everything.
#include "import/caffe/layer.h"

namespace foveal::importer::caffe {
namespace {

size_t spatial_axes(const Layer& layer) {
  if (layer.bottom().rank < 3) fail(ErrorKind::model, "its bottom has no spatial axes");
  return layer.bottom().rank - 2;
}

/// A value for each spatial axis, from `name`, given once or for each, or else from `stem`_h and `stem`_w.
Integers per_axis(const Field& given, std::string_view name, const std::string& stem, size_t axes, int64_t absent) {
  Integers values = given.list<int64_t>(name);
  const auto height = given.find<int64_t>(stem + "_h");
  const auto width = given.find<int64_t>(stem + "_w");
  if (height || width) {
    if (!values.empty()) fail(ErrorKind::model, "it has both '{0}' and '{1}_h' or '{1}_w'", name, stem);
    values = {height.value_or(0), width.value_or(0)};
  }
  if (values.size() < 2) values.resize(axes, values.empty() ? absent : int64_t{values.front()});
  if (values.size() != axes) fail(ErrorKind::model, "'{}' has {} values for {} axes", name, values.size(), axes);
  return values;
}

Integers kernel_of(const Field& given, size_t axes) {
  Integers kernel = per_axis(given, "kernel_size", "kernel", axes, 0);
  for (const int64_t extent : kernel) {
    if (extent < 1) fail(ErrorKind::model, "it needs a kernel_size of at least 1");
  }
  return kernel;
}

std::vector<onnx::Attribute> window_attributes(const Field& given, const Integers& kernel) {
  const Integers before = per_axis(given, "pad", "pad", kernel.size(), 0);
  Integers pads = before;
  pads.insert(pads.end(), before.begin(), before.end());
  return {{"kernel_shape", kernel}, {"strides", per_axis(given, "stride", "stride", kernel.size(), 1)}, {"pads", pads}};
}

int64_t positive(const Field& given, std::string_view name, int64_t absent) {
  const int64_t value = given.integer(name, absent);
  if (value < 1) fail(ErrorKind::model, "it needs a {} of at least 1", name);
  return value;
}

/// The operands of a product: the data, the weights in this shape, and any bias.
Values with_weights(Layer& layer, const Field& given, const Value& data, const Shape& shape) {
  given.ignore({"weight_filler", "bias_filler"});
  if (layer.axis(given.integer("axis", 1)) != 1) fail(ErrorKind::model, "an 'axis' other than 1 is not supported");
  const std::vector<Tensor> blobs = layer.weights(given.flag("bias_term", true) ? 2 : 1);
  Values operands = {data, layer.constant(blobs[0], shape)};
  if (blobs.size() > 1) operands.push_back(layer.constant(blobs[1], {positive(given, "num_output", 0)}));
  return operands;
}

template <bool kTransposed>
Values convolution(Layer& layer) {
  const Field& given = layer.parameters("convolution_param");
  given.ignore({"engine", "force_nd_im2col"});
  const Integers kernel = kernel_of(given, spatial_axes(layer));
  const int64_t outputs = positive(given, "num_output", 0);
  const int64_t groups = positive(given, "group", 1);
  if (outputs % groups != 0) fail(ErrorKind::model, "{} outputs do not make {} groups", outputs, groups);
  Shape shape = kTransposed ? Shape{-1, outputs / groups} : Shape{outputs, -1};
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  auto attributes = window_attributes(given, kernel);
  attributes.push_back({"dilations", per_axis(given, "dilation", "dilation", kernel.size(), 1)});
  attributes.push_back({"group", groups});
  return {layer.node(kTransposed ? "ConvTranspose" : "Conv", with_weights(layer, given, layer.bottom(), shape),
                     std::move(attributes))};
}

Values inner_product(Layer& layer) {
  const Field& given = layer.parameters("inner_product_param");
  const int64_t outputs = positive(given, "num_output", 0);
  const bool by_input = given.flag("transpose", false);
  const Value rows = layer.node("Flatten", {layer.bottom()}, {}, 2);
  return {layer.node("Gemm", with_weights(layer, given, rows, by_input ? Shape{-1, outputs} : Shape{outputs, -1}),
                     {{"transB", int64_t{!by_input}}})};
}

/// Caffe rounds the number of windows up, and an average counts the padding but not what hangs over it.
Values pooling(Layer& layer) {
  const Field& given = layer.parameters("pooling_param");
  given.ignore({"engine"});
  const bool is_max = given.choice("pool", {"MAX", "AVE"}, "MAX") == "MAX";
  // `ceil_mode` is how some forks and OpenCV spell it.
  const bool rounds_up =
      given.choice("round_mode", {"CEIL", "FLOOR"}, "CEIL") == "CEIL" && given.flag("ceil_mode", true);
  if (given.flag("global_pooling", false)) {
    const size_t axes = spatial_axes(layer);
    if (per_axis(given, "stride", "stride", axes, 1) != Integers(axes, 1) ||
        per_axis(given, "pad", "pad", axes, 0) != Integers(axes, 0)) {
      fail(ErrorKind::model, "global pooling takes no stride or pad");
    }
    return {layer.node(is_max ? "GlobalMaxPool" : "GlobalAveragePool", {layer.bottom()})};
  }
  auto attributes = window_attributes(given, kernel_of(given, spatial_axes(layer)));
  attributes.push_back({"ceil_mode", int64_t{rounds_up}});
  if (!is_max) attributes.push_back({"count_include_pad", int64_t{1}});
  return {layer.node(is_max ? "MaxPool" : "AveragePool", {layer.bottom()}, std::move(attributes))};
}

Values local_response(Layer& layer) {
  const Field& given = layer.parameters("lrn_param");
  given.ignore({"engine"});
  const Value& x = layer.bottom();
  const int64_t size = positive(given, "local_size", 5);
  if (size % 2 == 0) fail(ErrorKind::model, "its local_size must be odd");
  const float alpha = given.real("alpha", 1);
  const float beta = given.real("beta", 0.75F);
  if (given.choice("norm_region", {"ACROSS_CHANNELS", "WITHIN_CHANNEL"}, "ACROSS_CHANNELS") == "ACROSS_CHANNELS") {
    return {layer.node("LRN", {x}, {{"size", size}, {"alpha", alpha}, {"beta", beta}, {"bias", given.real("k", 1)}})};
  }
  const Value mean = layer.node(
      "AveragePool", {layer.node("Mul", {x, x})},
      {{"kernel_shape", Integers(2, size)}, {"pads", Integers(4, size / 2)}, {"count_include_pad", int64_t{1}}});
  const Value base = layer.node("Add", {layer.node("Mul", {mean, layer.scalar(alpha)}), layer.scalar(1)});
  return {layer.node("Mul", {x, layer.node("Pow", {base, layer.scalar(-beta)})})};
}

Values softmax(Layer& layer) {
  const Field& given = layer.parameters("softmax_param");
  given.ignore({"engine"});
  return {layer.node("Softmax", {layer.bottom()}, {{"axis", given.integer("axis", 1)}})};
}

}  // namespace

LayerTable window_layers() {
  return {
      {"convolution", convolution<false>},
      {"deconvolution", convolution<true>},
      {"innerproduct", inner_product},
      {"lrn", local_response},
      {"pooling", pooling},
      {"softmax", softmax},
  };
}

}  // namespace foveal::importer::caffe
