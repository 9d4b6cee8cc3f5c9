#include "import/ops/convolution.h"

#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

/// For weights that are computed, which the convolution kernels cannot pack beforehand.
ValueId convolve_by_sums(const Node& node, ValueId input, const Filters& filters, const Slides& slides,
                         const Shape& output) {
  const Shape weights = node.builder().shape(filters.weights);
  const Shape filter(weights.begin() + 1, weights.end());
  const auto term = [&](const Index& at, const Index& flat) {
    Index tap = ir::unflatten(flat[0], filter);
    Tap source = tap_of(node.builder().shape(input), slides, at, {tap.begin() + 1, tap.end()});
    source.at[1] = floor_div(at[1], weights[0] / filters.groups) * weights[1] + tap[0];
    tap.insert(tap.begin(), at[1]);
    return select(source.inside, node.load(input, source.at), ir::real(0)) * node.load(filters.weights, tap);
  };
  return node.reduce(ir::Reducer::sum, DType::f32, output, {element_count(filter)}, term,
                     [&](const Expr& sum, const Index& at) {
                       return filters.bias == kAbsent ? sum : sum + node.load(filters.bias, {at[1]});
                     });
}

ValueId convolve_planes(const Node& node, ValueId input, const Filters& filters, const ir::Window& window) {
  ir::Builder& builder = node.builder();
  const Tensor weights = *builder.constant_of(filters.weights);
  const Shape planar = {weights.shape()[0], weights.shape()[1], window.y.size, window.x.size};
  const auto bias = filters.bias == kAbsent ? std::nullopt : builder.constant_of(filters.bias);
  return builder.conv(input, weights.reshaped(planar), bias, window, filters.groups);
}

/// The depth goes into the batch, and its taps into the channels, one after another so that they move as whole
/// vectors. Groups would interleave them, so there each tap is a convolution of its own, and the results are added.
ValueId convolve_volumes(const Node& node, ValueId input, Filters filters, const Slides& slides) {
  constexpr int64_t kMostStacked = int64_t{1} << 30;
  constexpr int64_t kMostTaps = 256;
  ir::Builder& builder = node.builder();
  const ir::Slide& depth = slides[0];
  if (depth.size > kMostTaps) refuse("a kernel that is deeper than {} is not supported", kMostTaps);
  const Shape volume = builder.shape(input);
  const ValueId weights = filters.weights;
  const Shape kernel = builder.shape(weights);
  const int64_t planes = element_count(checked_size(planes_shape(volume, depth)));
  const int64_t most = filters.groups > 1 ? 1 : std::max<int64_t>(kMostStacked / planes, 1);

  ValueId total = kAbsent;
  for (int64_t first = 0; first < depth.size; first += most) {
    const int64_t count = std::min(most, depth.size - first);
    std::vector<ValueId> taps;
    for (int64_t tap = first; tap < first + count; ++tap) taps.push_back(planes_of(node, input, depth, tap));
    const ValueId tap_major = builder.transpose(builder.slice(weights, 2, first, count), {0, 2, 1, 3, 4});
    filters.weights = builder.reshape(tap_major, {kernel[0], count * kernel[1], kernel[3], kernel[4]});
    const ValueId part = convolve_planes(node, builder.concat(taps, 1), filters, {slides[1], slides[2]});
    const auto add = [&](const Index& at) { return node.load(total, at) + node.load(part, at); };
    total = total == kAbsent ? part : node.map(DType::f32, builder.shape(part), add);
    filters.bias = kAbsent;
  }
  return volume_of(node, total, volume[0]);
}

ValueId conv(Node& node) {
  const Slides slides = slides_of(node, kernel_of(node));
  return convolve(node, node.real_input(0), filters_of(node), slides);
}

}  // namespace

Shape kernel_of(Node& node) {
  const Shape weights = shape_of_rank(node, 1, 3);
  Shape kernel(weights.begin() + 2, weights.end());
  if (element_count(weights) == 0 || node.attribute<Integers>("kernel_shape").value_or(kernel) != kernel) {
    refuse("its weights of {} are empty or contradict its kernel_shape", to_string(weights));
  }
  return kernel;
}

Filters filters_of(Node& node, size_t bias_input) {
  const int64_t groups = node.integer("group", 1);
  if (groups < 1 || shape_of_rank(node, 1, 3)[0] % groups != 0)
    refuse("weights of {} do not form {} groups", to_string(node.shape(1)), groups);
  return {node.real_input(1), node.has_input(bias_input) ? node.real_input(bias_input) : kAbsent, groups};
}

ValueId convolve(const Node& node, ValueId input, const Filters& filters, const Slides& slides) {
  ir::Builder& builder = node.builder();
  const Shape weights = builder.shape(filters.weights);
  Shape output = builder.shape(input);
  if (output[1] != weights[1] * filters.groups)
    refuse("its weights take {} channels, but its input is {}", weights[1] * filters.groups, to_string(output));
  const bool has_bias = filters.bias != kAbsent;
  if (has_bias && builder.shape(filters.bias) != Shape{weights[0]})
    refuse("a bias of {} does not fit {} filters", to_string(builder.shape(filters.bias)), weights[0]);
  output[1] = weights[0];
  for (size_t i = 0; i < slides.size(); ++i) output[i + 2] = window_count(slides[i], output[i + 2]);
  checked_size(output);

  if (!builder.constant_of(filters.weights) || (has_bias && !builder.constant_of(filters.bias)) || slides.size() > 3)
    return convolve_by_sums(node, input, filters, slides, output);
  if (!is_planar(slides)) return convolve_volumes(node, input, filters, slides);
  return as_planar(node, input, slides, [&](ValueId planes, const ir::Window& window) {
    return convolve_planes(node, planes, filters, window);
  });
}

OperatorTable convolution_operators() {
  return {{"Conv", {conv, "Weights that are not constant, or more than three spatial axes, run as a slower sum."}}};
}

}  // namespace foveal::importer::ops
