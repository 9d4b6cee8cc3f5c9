#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/convolution.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

/// One axis of a transposed convolution. Its outputs fall into `stride` phases, and each phase is a plain convolution
/// of the input, so no product with an inserted zero is computed.
struct Phases {
  ir::Slide original;
  int64_t input = 0;

  int64_t count() const { return original.stride; }
  int64_t taps() const { return ceil_div(original.span(), count()); }
  /// Where a phase's tap lies in the dilated kernel.
  Expr offset(const Expr& phase, const Expr& tap) const { return phase + (ir::integer(taps() - 1) - tap) * count(); }
  int64_t output_extent() const {
    return (input - 1) * count() + original.span() - original.pad_before - original.pad_after;
  }
  /// The plain convolution, padded to reach the last output.
  ir::Slide slide() const {
    const int64_t positions = ceil_div(output_extent() + original.pad_before, count());
    return {.size = taps(), .pad_before = taps() - 1, .pad_after = std::max<int64_t>(positions - input, 0)};
  }
  Expr phase(const Expr& at) const { return floor_mod(at + original.pad_before, count()); }
  Expr position(const Expr& at) const { return floor_div(at + original.pad_before, count()); }
};

/// From [C, K / groups, kernel...] to [K * phases, C / groups, taps...], ordered by group, phase, filter.
Filters phase_filters(const Node& node, const Filters& given, const std::vector<Phases>& axes) {
  ir::Builder& builder = node.builder();
  const int64_t channels = builder.shape(given.weights)[0] / given.groups;
  const int64_t filters = builder.shape(given.weights)[1];
  const size_t rank = axes.size();
  Shape apart = {given.groups};
  for (const Phases& axis : axes) apart.push_back(axis.count());
  apart.push_back(filters);
  Shape joined = {element_count(checked_size(apart)), channels};

  Filters result = given;
  if (given.bias != kAbsent) {
    if (builder.shape(given.bias) != Shape{given.groups * filters})
      refuse("a bias of {} does not fit {} filters", to_string(builder.shape(given.bias)), given.groups * filters);
    const auto bias = [&](const Index& at) { return node.load(given.bias, {at[0] * filters + at.back()}); };
    result.bias = builder.reshape(node.map(DType::f32, apart, bias), {joined[0]});
  }
  for (const Phases& axis : axes) joined.push_back(axis.taps());
  apart.insert(apart.end(), joined.begin() + 1, joined.end());
  const auto weight = [&](const Index& at) {
    Index from = {at[0] * channels + at[rank + 2], at[rank + 1]};
    Expr exists = ir::integer(1);
    for (size_t i = 0; i < rank; ++i) {
      const ir::Slide& slide = axes[i].original;
      const Expr offset = axes[i].offset(at[1 + i], at[rank + 3 + i]);
      exists = exists * is_within(offset, slide.span()) * equal(floor_mod(offset, slide.dilation), ir::integer(0));
      from.push_back(floor_div(offset, slide.dilation));
    }
    return select(exists, node.load(given.weights, from), ir::real(0));
  };
  result.weights = builder.reshape(node.map(DType::f32, apart, weight), joined);
  return result;
}

/// Their pads say how much is cut from the full result. A negative pad at the end lengthens it.
std::vector<Phases> phases_of(Node& node) {
  Slides slides = explicit_slides(node, kernel_of(node));
  const std::string mode = auto_pad(node);
  const Integers extra = bounded_list(node, "output_padding", slides.size(), 0);
  const bool is_sized = node.attribute<Integers>("output_shape").has_value();
  const Integers sizes = bounded_list(node, "output_shape", slides.size(), 1);
  std::vector<Phases> axes;
  for (size_t i = 0; i < slides.size(); ++i) {
    ir::Slide& slide = slides[i];
    const int64_t extent = node.shape(0)[i + 2];
    if (is_sized || mode.starts_with("SAME")) {
      const int64_t full = (extent - 1) * slide.stride + slide.span() + extra[i];
      const int64_t excess = full - (is_sized ? sizes[i] : extent * slide.stride);
      spread_padding(slide, std::max<int64_t>(excess, 0), mode == "SAME_UPPER");
      slide.pad_after += std::min<int64_t>(excess, 0);
    } else if (mode == "VALID") {
      spread_padding(slide, 0, true);
    }
    slide.pad_after -= extra[i];
    axes.push_back({slide, extent});
  }
  return axes;
}

ValueId conv_transpose(Node& node) {
  const std::vector<Phases> axes = phases_of(node);
  const Filters given = filters_of(node);
  const int64_t filters = node.shape(1)[1];
  Shape shape = {node.shape(0)[0], given.groups * filters};
  Slides slides;
  for (const Phases& axis : axes) {
    shape.push_back(axis.output_extent());
    slides.push_back(axis.slide());
  }
  checked_size(shape);
  const ValueId phases = convolve(node, node.real_input(0), phase_filters(node, given, axes), slides);
  return node.map(DType::f32, shape, [&](Index at) {
    Expr phase = floor_div(at[1], filters);
    for (size_t i = 0; i < axes.size(); ++i) {
      phase = phase * axes[i].count() + axes[i].phase(at[i + 2]);
      at[i + 2] = axes[i].position(at[i + 2]);
    }
    return node.load(phases, with(at, 1, phase * filters + floor_mod(at[1], filters)));
  });
}

/// Adds each block's elements into the picture, as torch.nn.Fold does.
ValueId col_to_im(Node& node) {
  const Shape columns = node.shape(0);
  const Shape picture = checked_size(node.constant_integers(1));
  const Shape block = checked_size(node.constant_integers(2));
  if (columns.size() != 3 || picture.empty() || block.size() != picture.size() || element_count(block) == 0)
    refuse("columns of {} in blocks of {} cannot form {}", to_string(columns), to_string(block), to_string(picture));
  const Slides slides = listed_slides(node, block);
  Shape counts;
  for (size_t i = 0; i < slides.size(); ++i) counts.push_back(window_count(slides[i], picture[i]));
  const int64_t taps = element_count(block);
  if (columns[1] % taps != 0 || columns[2] != element_count(counts))
    refuse("columns of {} are not {} blocks of {}", to_string(columns), to_string(counts), to_string(block));

  Shape shape = picture;
  shape.insert(shape.begin(), {columns[0], columns[1] / taps});
  return node.reduce(ir::Reducer::sum, DType::f32, shape, block, [&](const Index& at, const Index& tap) {
    Index window;
    Expr exists = ir::integer(1);
    for (size_t i = 0; i < slides.size(); ++i) {
      const Expr start = at[i + 2] + slides[i].pad_before - tap[i] * slides[i].dilation;
      window.push_back(floor_div(start, slides[i].stride));
      exists = exists * is_within(window[i], counts[i]) * equal(floor_mod(start, slides[i].stride), ir::integer(0));
    }
    const Index from = {at[0], at[1] * taps + dot(tap, dense_strides(block)), dot(window, dense_strides(counts))};
    return select(exists, node.load(node.real_input(0), from), ir::real(0));
  });
}

}  // namespace

OperatorTable transposed_convolution_operators() {
  return {{"Col2Im", {col_to_im, "Reals.", {1, 2}}}, {"ConvTranspose", {conv_transpose, "As Conv."}}};
}

}  // namespace foveal::importer::ops
