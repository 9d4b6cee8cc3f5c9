#include "backend/cuda/recipes/window_problem.h"

namespace foveal::backend::cuda {

using namespace ir;

WindowProblem::WindowProblem(const Plan& whole, const Op& own)
    : plan(whole),
      op(own),
      layer(whole.feeder(own) != nullptr ? whole.feeder(own) : &own),
      conv(layer->as<Conv>()),
      follower(layer != &own ? own.as<Conv>() : nullptr) {
  input = conv != nullptr ? conv->input : op.as<Pool>()->input;
  window = conv != nullptr ? conv->window : op.as<Pool>()->window;
  const Shape& from = plan.graph[input].shape;
  const Shape& to = plan.graph[layer->output()].shape;
  const auto stride = [&](size_t axis) { return from[axis] == 1 ? 0 : plan.placement(input).strides[axis]; };
  groups = conv != nullptr ? conv->groups : 1;
  channels = from[1] / groups;
  filters = to[1] / groups;
  images = from[0];
  height = from[2];
  width = from[3];
  out_height = to[2];
  out_width = to[3];
  image_stride = stride(0);
  channel_stride = from[1] == 1 ? 1 : stride(1);
  row_stride = stride(2);
  pixel_stride = stride(3);

  const auto is_point = [](const Slide& slide) {
    return slide.size == 1 && slide.pad_before == 0 && slide.pad_after == 0;
  };
  if (conv == nullptr || !is_point(window.y) || !is_point(window.x)) return;
  row_stride *= window.y.stride;
  pixel_stride *= window.x.stride;
  height = out_height;
  width = out_width;
  window = {};
  const int64_t step = width > 1 ? pixel_stride : (height > 1 ? row_stride : image_stride);
  is_flat = (height == 1 || row_stride == step * width) && (images == 1 || image_stride == step * width * height) &&
            pixels() < INT32_MAX / 2;
  if (!is_flat) return;
  width = out_width = pixels();
  images = height = out_height = 1;
  image_stride = row_stride = 0;
  pixel_stride = step;
}

WindowProblem WindowProblem::of_follower() const {
  WindowProblem next = *this;
  next.layer = &op;
  next.conv = std::exchange(next.follower, nullptr);
  next.window = {};
  next.channels = std::exchange(next.filters, follower_filters());
  return next;
}

bool WindowProblem::loads_vectors(int count) const {
  const auto aligned = [&](int64_t stride) { return is_aligned(plan, input, stride, count); };
  return count == 1 || (channel_stride == 1 && aligned(image_stride) && aligned(row_stride) && aligned(pixel_stride) &&
                        (groups == 1 || is_depthwise() || aligned(channels)));
}

void WindowProblem::describe(Source& source, int vector_width) const {
  const Shape& shape = plan.graph[op.output()].shape;
  // The depthwise kernel runs its vectors across the groups.
  const int64_t own_groups = is_depthwise() ? 1 : groups;
  const int64_t own_filters = shape[1] / own_groups;
  Index pixel = {index(0, images), index(1, out_height), index(2, out_width)};
  if (is_flat) pixel = unflatten(pixel[2], {shape[0], shape[2], shape[3]});
  const Expr channel = index(3, own_groups) * own_filters +
                       index(4, ceil_div(own_filters, vector_width)) * vector_width + index(5, vector_width);
  const Index at = {pixel[0], channel, pixel[1], pixel[2]};
  const Expr value = conv != nullptr ? substitute(op.as<Conv>()->epilogue, at) : accumulator();
  source.add_body("Body", {op.output(), at, value, vector_width, 5, conv == nullptr});

  source.declare(fmt::format("using Input = {};", type_of(input_type())));
  source.set_index_type(std::max(plan.reach(input), pixels() * shape[1]));
  source.set_slot("kInputSlot", input);
  const std::initializer_list<std::pair<const char*, int64_t>> constants = {
      {"kImages", images},
      {"kHeight", height},
      {"kWidth", width},
      {"kOutHeight", out_height},
      {"kOutWidth", out_width},
      {"kGroups", own_groups},
      {"kChannels", is_depthwise() ? groups : channels},
      {"kFilters", follower != nullptr ? filters : own_filters},
      {"kImageStride", image_stride},
      {"kChannelStride", channel_stride},
      {"kRowStride", row_stride},
      {"kPixelStride", pixel_stride},
      {"kTapsY", window.y.size},
      {"kTapsX", window.x.size},
      {"kStrideY", window.y.stride},
      {"kStrideX", window.x.stride},
      {"kDilationY", window.y.dilation},
      {"kDilationX", window.x.dilation},
      {"kPadTop", window.y.pad_before},
      {"kPadLeft", window.x.pad_before},
      {"kPadBottom", window.y.pad_after},
      {"kPadRight", window.x.pad_after}};
  for (const auto& [name, constant] : constants) source.set(name, constant);
}

}  // namespace foveal::backend::cuda
