#include "import/ops/window.h"

#include <algorithm>

#include "import/ops/elementwise.h"

namespace foveal::importer::ops {

Integers bounded_list(Node& node, std::string_view name, size_t count, int64_t least) {
  Integers values = node.attribute<Integers>(name).value_or(Integers(count, least));
  if (values.size() != count) refuse("the attribute '{}' needs {} values, not {}", name, count, values.size());
  for (const int64_t value : values) {
    if (value < least || value > kMaxExtent) refuse("the attribute '{}' cannot hold {}", name, value);
  }
  return values;
}

Slides listed_slides(Node& node, const Shape& kernel) {
  const size_t rank = kernel.size();
  const Integers strides = bounded_list(node, "strides", rank, 1);
  const Integers dilations = bounded_list(node, "dilations", rank, 1);
  const Integers pads = bounded_list(node, "pads", 2 * rank, 0);
  Slides slides;
  for (size_t i = 0; i < rank; ++i) {
    slides.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[i + rank]});
    if (slides.back().span() > kMaxExtent) refuse("its dilated kernel is too large");
  }
  return slides;
}

Slides explicit_slides(Node& node, const Shape& kernel) {
  if (kernel.empty() || node.shape(0).size() != kernel.size() + 2) {
    refuse("a kernel of {} does not fit an input of {}", to_string(kernel), to_string(node.shape(0)));
  }
  if (element_count(node.shape(0)) == 0 || element_count(checked_size(kernel)) == 0)
    refuse("its input or kernel is empty");
  return listed_slides(node, kernel);
}

std::string auto_pad(Node& node) {
  std::string mode = node.text("auto_pad", "NOTSET");
  if (mode.empty()) return "NOTSET";
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER") {
    refuse("auto_pad '{}' is not supported", mode);
  }
  return mode;
}

void spread_padding(ir::Slide& slide, int64_t total, bool extra_at_end) {
  slide.pad_before = extra_at_end ? total / 2 : total - total / 2;
  slide.pad_after = total - slide.pad_before;
}

Slides slides_of(Node& node, const Shape& kernel) {
  Slides slides = explicit_slides(node, kernel);
  const std::string mode = auto_pad(node);
  if (mode == "NOTSET") return slides;
  for (size_t i = 0; i < slides.size(); ++i) {
    ir::Slide& slide = slides[i];
    const int64_t extent = node.shape(0)[i + 2];
    const int64_t covered = (ceil_div(extent, slide.stride) - 1) * slide.stride + slide.span();
    spread_padding(slide, mode == "VALID" ? 0 : std::max<int64_t>(covered - extent, 0), mode == "SAME_UPPER");
  }
  return slides;
}

int64_t window_count(const ir::Slide& slide, int64_t extent) {
  const int64_t padded = extent + slide.pad_before + slide.pad_after;
  if (padded < slide.span()) refuse("a window of {} does not fit a padded extent of {}", slide.span(), padded);
  return (padded - slide.span()) / slide.stride + 1;
}

Tap tap_of(const Shape& input, const Slides& slides, Index window, const Index& tap) {
  Expr inside = ir::integer(1);
  for (size_t i = 0; i < slides.size(); ++i) {
    Expr& position = window[i + 2];
    position = position * slides[i].stride + tap[i] * slides[i].dilation - slides[i].pad_before;
    inside = inside * is_within(position, input[i + 2]);
  }
  return {std::move(window), inside};
}

bool is_planar(const Slides& slides) {
  const auto rests = [&](size_t i) { return slides[i] == ir::Slide(); };
  return slides.size() < 3 || (slides.size() == 3 && rests(1) && (rests(0) || rests(2)));
}

ValueId as_planar(const Node& node, ValueId input, const Slides& slides,
                  const std::function<ValueId(ValueId, const ir::Window&)>& primitive) {
  if (slides.size() == 2) return primitive(input, {slides[0], slides[1]});
  ir::Builder& builder = node.builder();
  Shape shape = builder.shape(input);
  const bool along_rows = slides.size() == 1 || slides.front() == ir::Slide();
  const size_t axis = along_rows ? shape.size() - 1 : 2;
  const int64_t others = element_count(shape) / (shape[0] * shape[1] * shape[axis]);
  const ValueId planes =
      along_rows ? primitive(builder.reshape(input, {shape[0], shape[1], others, shape[axis]}), {.x = slides.back()})
                 : primitive(builder.reshape(input, {shape[0], shape[1], shape[axis], others}), {.y = slides.front()});
  shape[1] = builder.shape(planes)[1];
  shape[axis] = builder.shape(planes)[along_rows ? 3 : 2];
  return builder.reshape(planes, shape);
}

Shape planes_shape(const Shape& volume, const ir::Slide& depth) {
  return {volume[0] * window_count(depth, volume[2]), volume[1], volume[3], volume[4]};
}

ValueId planes_of(const Node& node, ValueId volume, const ir::Slide& depth, int64_t tap) {
  const Shape shape = node.builder().shape(volume);
  const int64_t windows = window_count(depth, shape[2]);
  return node.map(DType::f32, planes_shape(shape, depth), [&](const Index& at) {
    const Index window = {floor_div(at[0], windows), at[1], floor_mod(at[0], windows), at[2], at[3]};
    const Tap source = tap_of(shape, {depth}, window, {ir::integer(tap)});
    return select(source.inside, node.load(volume, source.at), ir::real(0));
  });
}

ValueId volume_of(const Node& node, ValueId planes, int64_t batch) {
  const Shape shape = node.builder().shape(planes);
  const int64_t depth = shape[0] / batch;
  return node.map(DType::f32, {batch, shape[1], depth, shape[2], shape[3]}, [&](const Index& at) {
    return node.load(planes, {at[0] * depth + at[2], at[1], at[3], at[4]});
  });
}

}  // namespace foveal::importer::ops
