#include "import/ops/window.h"

#include <algorithm>

namespace foveal::importer::ops {

Integers bounded_list(Node& node, std::string_view name, size_t count, int64_t least) {
  Integers values = node.attribute<Integers>(name).value_or(Integers(count, least));
  if (values.size() != count) refuse("the attribute '{}' needs {} values, not {}", name, count, values.size());
  for (const int64_t value : values) {
    if (value < least || value > kMaxExtent) refuse("the attribute '{}' cannot hold {}", name, value);
  }
  return values;
}

std::vector<ir::Slide> explicit_slides(Node& node, const Shape& kernel) {
  const size_t rank = kernel.size();
  if (rank == 0 || node.shape(0).size() != rank + 2) {
    refuse("a kernel of {} does not fit an input of {}", to_string(kernel), to_string(node.shape(0)));
  }
  if (element_count(node.shape(0)) == 0 || element_count(checked_size(kernel)) == 0)
    refuse("its input or kernel is empty");
  const Integers strides = bounded_list(node, "strides", rank, 1);
  const Integers dilations = bounded_list(node, "dilations", rank, 1);
  const Integers pads = bounded_list(node, "pads", 2 * rank, 0);
  std::vector<ir::Slide> slides;
  for (size_t i = 0; i < rank; ++i) {
    slides.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[i + rank]});
    if (slides.back().span() > kMaxExtent) refuse("its dilated kernel is too large");
  }
  return slides;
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

std::vector<ir::Slide> slides_of(Node& node, const Shape& kernel) {
  std::vector<ir::Slide> slides = explicit_slides(node, kernel);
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

ValueId as_planar(Node& node, const std::vector<ir::Slide>& slides,
                  const std::function<ValueId(ValueId, const ir::Window&)>& primitive) {
  if (slides.size() > 2) refuse("{} spatial axes are not supported", slides.size());
  if (slides.size() == 2) return primitive(node.real_input(0), {slides[0], slides[1]});
  ir::Builder& builder = node.builder();
  const Shape input = node.shape(0);
  const ValueId row =
      primitive(builder.reshape(node.real_input(0), {input[0], input[1], 1, input[2]}), {.x = slides[0]});
  const Shape output = builder.shape(row);
  return builder.reshape(row, {output[0], output[1], output[3]});
}

}  // namespace foveal::importer::ops
