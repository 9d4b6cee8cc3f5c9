#include <algorithm>

#include "import/ops/axes.h"
#include "import/ops/operators.h"
#include "import/ops/window.h"

namespace foveal::importer::ops {
namespace {

Shape kernel_of(Node& node) {
  node.real_input(1);
  const Shape weights = shape_of_rank(node, 1, 3);
  Shape kernel(weights.begin() + 2, weights.end());
  if (element_count(weights) == 0 || node.attribute<Integers>("kernel_shape").value_or(kernel) != kernel) {
    refuse("its weights of {} are empty or contradict its kernel_shape", to_string(weights));
  }
  return kernel;
}

int64_t groups_of(Node& node) {
  const int64_t groups = node.integer("group", 1);
  if (groups < 1 || node.shape(1)[0] % groups != 0)
    refuse("weights of {} do not form {} groups", to_string(node.shape(1)), groups);
  return groups;
}

std::optional<Tensor> bias_of(Node& node, int64_t filters) {
  if (!node.has_input(2)) return std::nullopt;
  node.real_input(2);
  if (node.shape(2) != Shape{filters})
    refuse("a bias of {} does not fit {} filters", to_string(node.shape(2)), filters);
  return node.constant(2);
}

void expect_channels(Node& node, int64_t channels) {
  if (node.shape(0)[1] != channels)
    refuse("its weights take {} channels, but its input is {}", channels, to_string(node.shape(0)));
}

ValueId conv(Node& node) {
  const auto slides = slides_of(node, kernel_of(node));
  const int64_t groups = groups_of(node);
  const Shape weights = node.shape(1);
  expect_channels(node, weights[1] * groups);
  Shape output = with(node.shape(0), 1, weights[0]);
  for (size_t i = 0; i < slides.size(); ++i) output[i + 2] = window_count(slides[i], output[i + 2]);
  checked_size(output);
  return as_planar(node, slides, [&](ValueId input, const ir::Window& window) {
    const Tensor planar = node.constant(1).reshaped({weights[0], weights[1], window.y.size, window.x.size});
    return node.builder().conv(input, planar, bias_of(node, weights[0]), window, groups);
  });
}

/// One axis of a transposed convolution. Its outputs fall into `stride` phases, and each phase is a plain convolution
/// of the input, so no product with an inserted zero is computed.
struct Phases {
  ir::Slide original;

  int64_t count() const { return original.stride; }
  int64_t taps() const { return ceil_div(original.span(), count()); }
  /// The place in the original kernel of a phase's tap, if there is one.
  std::optional<int64_t> place(int64_t phase, int64_t tap) const {
    const int64_t offset = phase + (taps() - 1 - tap) * count();
    if (offset >= original.span() || offset % original.dilation != 0) return std::nullopt;
    return offset / original.dilation;
  }
  int64_t output_extent(int64_t input) const {
    return (input - 1) * count() + original.span() - original.pad_before - original.pad_after;
  }
  /// The plain convolution, padded to reach the last output.
  ir::Slide slide(int64_t input) const {
    const int64_t positions = ceil_div(output_extent(input) + original.pad_before, count());
    return {.size = taps(), .pad_before = taps() - 1, .pad_after = std::max<int64_t>(positions - input, 0)};
  }
  Expr phase(const Expr& at) const { return floor_mod(at + original.pad_before, count()); }
  Expr position(const Expr& at) const { return floor_div(at + original.pad_before, count()); }
};

/// From [C, K / groups, y, x] to [K * phases, C / groups, y.taps, x.taps], ordered by group, phase, filter.
Tensor phase_weights(const Tensor& weights, int64_t groups, const Phases& y, const Phases& x) {
  const int64_t channels = weights.shape()[0] / groups;
  const int64_t filters = weights.shape()[1];
  const int64_t phases = element_count(checked_size({y.count(), x.count()}));
  Tensor result(DType::f32, checked_size({groups * filters * phases, channels, y.taps(), x.taps()}));
  for (int64_t i = 0; i < result.size(); ++i) {
    int64_t rest = i;
    const auto next = [&](int64_t extent) { return std::exchange(rest, rest / extent) % extent; };
    const int64_t tap_x = next(x.taps());
    const int64_t tap_y = next(y.taps());
    const int64_t channel = next(channels);
    const int64_t filter = next(filters);
    const auto column = x.place(next(x.count()), tap_x);
    const auto row = y.place(next(y.count()), tap_y);
    if (!row || !column) continue;
    const int64_t plane = (rest * channels + channel) * filters + filter;
    result.set_real(i, weights.real_at((plane * y.original.size + *row) * x.original.size + *column));
  }
  return result;
}

/// Slides whose pads say how much is cut from the full result. A negative pad at the end lengthens it.
std::vector<ir::Slide> transposed_slides(Node& node) {
  auto slides = explicit_slides(node, kernel_of(node));
  const std::string mode = auto_pad(node);
  const Integers extra = bounded_list(node, "output_padding", slides.size(), 0);
  const bool is_sized = node.attribute<Integers>("output_shape").has_value();
  const Integers sizes = bounded_list(node, "output_shape", slides.size(), 1);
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
  }
  return slides;
}

ValueId conv_transpose(Node& node) {
  return as_planar(node, transposed_slides(node), [&](ValueId input, const ir::Window& window) {
    const int64_t groups = groups_of(node);
    const int64_t filters = node.shape(1)[1];
    expect_channels(node, node.shape(1)[0]);
    const Phases y{window.y};
    const Phases x{window.x};
    const Shape in = node.builder().shape(input);
    const Shape shape = checked_size({in[0], groups * filters, y.output_extent(in[2]), x.output_extent(in[3])});

    const Tensor weights = phase_weights(node.constant(1), groups, y, x);
    const int64_t phases = y.count() * x.count();
    Tensor bias(DType::f32, {weights.shape()[0]});
    if (const auto given = bias_of(node, shape[1])) {
      for (int64_t i = 0; i < bias.size(); ++i) {
        bias.set_real(i, given->real_at(i / (phases * filters) * filters + i % filters));
      }
    }
    const ValueId planes = node.builder().conv(input, weights, bias, {y.slide(in[2]), x.slide(in[3])}, groups);
    return node.map(DType::f32, shape, [&](const Index& at) {
      const Expr phase = floor_div(at[1], filters) * phases + y.phase(at[2]) * x.count() + x.phase(at[3]);
      return node.load(planes,
                       {at[0], phase * filters + floor_mod(at[1], filters), y.position(at[2]), x.position(at[3])});
    });
  });
}

}  // namespace

OperatorTable convolution_operators() { return {{"Conv", conv}, {"ConvTranspose", conv_transpose}}; }

}  // namespace foveal::importer::ops
