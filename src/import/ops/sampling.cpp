// Operators that read a picture at positions which are computed at run time.
#include "import/ops/axes.h"
#include "import/ops/convolution.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"
#include "import/ops/sampler.h"

namespace foveal::importer::ops {
namespace {

using ir::integer;
using ir::real;

Sampler grid_sampler(Node& node) {
  const std::string mode = node.text("mode", "linear");
  const std::string padding = node.text("padding_mode", "zeros");
  const std::map<std::string_view, Interpolation> modes = {
      {"nearest", Interpolation::nearest}, {"linear", Interpolation::linear}, {"bilinear", Interpolation::linear},
      {"cubic", Interpolation::cubic},     {"bicubic", Interpolation::cubic},
  };
  const std::map<std::string_view, Outside> paddings = {
      {"zeros", Outside::zeros},
      {"border", Outside::border},
      {"reflection", node.flag("align_corners") ? Outside::mirror : Outside::mirror_edges},
  };
  if (!modes.contains(mode) || !paddings.contains(padding))
    refuse("the mode '{}' with the padding '{}' is not supported", mode, padding);
  return {modes.at(mode), paddings.at(padding)};
}

ValueId grid_sample(Node& node) {
  const Shape input = shape_of_rank(node, 0, 3);
  const Shape grid = node.shape(1);
  const int64_t rank = std::ssize(input) - 2;
  if (rank > 3 || grid.size() != input.size() || grid[0] != input[0] || grid.back() != rank ||
      element_count(input) == 0) {
    refuse("a grid of {} cannot sample {}", to_string(grid), to_string(input));
  }
  const Sampler sampler = grid_sampler(node);
  const bool corners = node.flag("align_corners");
  Shape shape(grid.begin(), grid.end() - 1);
  shape.insert(shape.begin() + 1, input[1]);
  return node.map(DType::f32, shape, [&](const Index& at) {
    Index entry = at;
    entry.erase(entry.begin() + 1);
    entry.emplace_back();
    std::vector<Expr> point;
    for (size_t axis = 2; axis < input.size(); ++axis) {
      entry.back() = integer(static_cast<int64_t>(input.size() - 1 - axis));  // the grid has x first
      const Expr shifted = node.load(node.real_input(1), entry) + real(1);
      point.push_back((corners ? shifted * real_of(input[axis] - 1) : shifted * real_of(input[axis]) - real(1)) *
                      real(0.5F));
    }
    return sampler(node, node.real_input(0), {at[0], at[1]}, point);
  });
}

ValueId affine_grid(Node& node) {
  Shape shape = checked_size(node.constant_integers(1));
  const int64_t rank = std::ssize(shape) - 2;
  if (rank < 2 || rank > 3 || node.shape(0) != Shape{shape[0], rank, rank + 1})
    refuse("matrices of {} give no grid for {}", to_string(node.shape(0)), to_string(shape));
  const bool corners = node.flag("align_corners");
  shape.erase(shape.begin() + 1);
  shape.push_back(rank);
  return node.map(DType::f32, shape, [&](const Index& at) {
    const auto entry = [&](int64_t column) {
      return node.load(node.real_input(0), {at[0], at.back(), integer(column)});
    };
    Expr sum = entry(rank);
    for (int64_t column = 0; column < rank; ++column) {
      const auto axis = static_cast<size_t>(rank - column);
      const int64_t steps = corners ? std::max<int64_t>(shape[axis] - 1, 1) : shape[axis];
      sum = sum + entry(column) * (as_real(at[axis] * 2 + (corners ? 0 : 1)) / real_of(steps) - real(1));
    }
    return sum;
  });
}

ValueId roi_align(Node& node) {
  const Shape input = node.shape(0);
  const Shape boxes = node.shape(1);
  if (input.size() != 4 || element_count(input) == 0 || node.shape(2).size() != 1 ||
      boxes != Shape{node.shape(2)[0], 4})
    refuse("boxes of {} do not fit {}", to_string(boxes), to_string(input));
  const int64_t samples = node.integer("sampling_ratio", 0);
  if (samples < 1 || node.text("mode", "avg") != "avg") refuse("it needs the mode 'avg' and a fixed sampling_ratio");
  const char* usual = node.opset() < 16 ? "output_half_pixel" : "half_pixel";
  const bool aligned = node.text("coordinate_transformation_mode", usual) == "half_pixel";
  const Expr scale = real(node.real("spatial_scale", 1));
  const Shape shape = {boxes[0], input[1], node.integer("output_height", 1), node.integer("output_width", 1)};

  const auto sample = [&](const Index& at, const Index& tap) {
    const auto side = [&](size_t i) {
      const Expr given = node.load(node.real_input(1), {at[0], integer(static_cast<int64_t>(i))});
      return given * scale - real(aligned ? 0.5F : 0);
    };
    std::vector<Expr> point;
    Expr near = integer(1);
    for (const size_t axis : {size_t{2}, size_t{3}}) {
      const Expr length = side(5 - axis) - side(3 - axis);
      const Expr bin = (aligned ? length : max(length, real(1))) / real_of(shape[axis]);
      const Expr x =
          side(3 - axis) + (as_real(at[axis]) + (as_real(tap[axis - 2]) + real(0.5F)) / real_of(samples)) * bin;
      near = near * ir::apply(Fn::less_equal, {real(-1), x}) * ir::apply(Fn::less_equal, {x, real_of(input[axis])});
      point.push_back(x);
    }
    const Expr image = from_front(node.load(node.integer_input(2), {at[0]}), input[0]);
    return select(near, Sampler{.outside = Outside::border}(node, node.real_input(0), {image, at[1]}, point), real(0));
  };
  return node.reduce(ir::Reducer::sum, DType::f32, shape, {samples, samples}, sample,
                     [&](const Expr& total, const Index&) { return total / real_of(samples * samples); });
}

/// Samples a column for each output pixel, which a 1x1 convolution then multiplies.
ValueId deform_conv(Node& node) {
  const Shape kernel = kernel_of(node);
  const Slides slides = explicit_slides(node, kernel);
  if (slides.size() != 2) refuse("{} spatial axes are not supported", slides.size());
  const Shape input = node.shape(0);
  const int64_t taps = element_count(kernel);
  const int64_t groups = node.integer("offset_group", 1);
  const Shape shape = {input[0], input[1] * taps, window_count(slides[0], input[2]), window_count(slides[1], input[3])};
  if (groups < 1 || input[1] % groups != 0 || node.shape(2) != with(shape, 1, groups * taps * 2) ||
      (node.has_input(4) && node.shape(4) != with(shape, 1, groups * taps))) {
    refuse("its offsets of {}, or its mask, do not fit {}", to_string(node.shape(2)), to_string(input));
  }
  const ValueId columns = node.map(DType::f32, shape, [&](const Index& at) {
    const Expr channel = floor_div(at[1], taps);
    const Expr tap = floor_mod(at[1], taps);
    const Expr entry = floor_div(channel, input[1] / groups) * taps + tap;
    const Index rest = tap_of(input, slides, at, ir::unflatten(tap, kernel)).at;
    const auto moved = [&](int64_t i) {
      return as_real(rest[static_cast<size_t>(2 + i)]) + node.load(node.real_input(2), with(at, 1, entry * 2 + i));
    };
    const Expr value = Sampler()(node, node.real_input(0), {at[0], channel}, std::array{moved(0), moved(1)});
    return node.has_input(4) ? value * node.load(node.real_input(4), with(at, 1, entry)) : value;
  });
  Filters filters = filters_of(node, 3);
  filters.weights = node.builder().reshape(filters.weights, {node.shape(1)[0], node.shape(1)[1] * taps, 1, 1});
  return convolve(node, columns, filters, Slides(2));
}

}  // namespace

OperatorTable sampling_operators() {
  return {
      {"AffineGrid", {affine_grid, "", {1}}},
      {"DeformConv", {deform_conv, "Two spatial axes."}},
      {"GridSample", {grid_sample, "Reals, with at most three spatial axes."}},
      {"RoiAlign", {roi_align, "The mode `avg`, with a `sampling_ratio` of at least 1."}},
  };
}

}  // namespace foveal::importer::ops
