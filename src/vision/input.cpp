#include "vision/input.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "vision/head.h"
#include "vision/python_literal.h"

namespace foveal::vision {
namespace {

constexpr const char* kImageLayouts = "Nx3xHxW or Nx1xHxW, or with the channels last";

/// Fractions of 1, as PyTorch has them, would give a network nonsense without any sign of it.
std::array<float, 3> in_levels(const char* name, const std::array<float, 3>& values) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail(ErrorKind::usage, "the {} must be finite", name);
  }
  if (std::ranges::all_of(values, [](float value) { return value > 0 && value < 1; })) {
    fail(ErrorKind::usage, "the {} is in levels of 0 to 255, not in fractions of 1: for {:g}, give {:g},{:g},{:g}",
         name, fmt::join(values, ","), values[0] * 255, values[1] * 255, values[2] * 255);
  }
  return values;
}

void apply_geometry(const InputOptions& options, ir::Resample& resample) {
  constexpr double kLeastCropRatio = 0.1;
  resample.filter = options.filter.value_or(resample.filter);
  resample.fit = options.fit.value_or(options.crop_ratio ? ir::Fit::crop : resample.fit);
  if (!options.crop_ratio) return;
  if (resample.fit != ir::Fit::crop) fail(ErrorKind::usage, "a crop ratio goes only with the fit 'crop'");
  resample.crop_ratio = *options.crop_ratio;
  if (!(resample.crop_ratio >= kLeastCropRatio && resample.crop_ratio <= 1)) {
    fail(ErrorKind::usage, "the crop ratio must be from {} to 1, not {}", kLeastCropRatio, resample.crop_ratio);
  }
}

}  // namespace

runtime::LoadOptions with_image_shape(runtime::LoadOptions load, const importer::ModelFile& file, std::string_view task,
                                      int64_t usual_size) {
  using importer::kDynamic;
  if (file.inputs().size() != 1) {
    fail(ErrorKind::model, "{}: a {} has one input, the image, but this model has {}", file.name(), task,
         file.inputs().size());
  }
  const importer::DeclaredPort& port = file.inputs().front();
  const Shape declared = port.shape.value_or(Shape(4, kDynamic));
  auto size = python_integers(entry_of(file.metadata(), "imgsz")).value_or(Shape());
  if (size.empty()) size = {usual_size};
  const Shape usual =
      ir::channel_axis(declared) == 3 ? Shape{1, size.front(), size.back(), 3} : Shape{1, 3, size.front(), size.back()};
  Shape shape = declared;
  for (size_t axis = 0; axis < std::min(shape.size(), usual.size()); ++axis) {
    if (shape[axis] == kDynamic) shape[axis] = usual[axis];
  }
  if (!ir::channel_axis(shape) || (!is_real(port.dtype) && port.dtype != DType::u8)) {
    fail(ErrorKind::model, "{}: input '{}' is {} {}, but a {} takes reals or bytes as {}", file.name(), port.name,
         name_of(port.dtype), to_string(declared), task, kImageLayouts);
  }
  const Shape& chosen = load.shapes.try_emplace(port.name, shape).first->second;
  if (!ir::channel_axis(chosen)) {
    fail(ErrorKind::usage, "a {}'s input is {}, not {}", task, kImageLayouts, to_string(chosen));
  }
  return load;
}

Shape image_extents(const ir::Graph& graph) { return ir::image_extents(graph[graph.inputs.front().value].shape); }

ir::ValueId feed_frames(ir::Builder& builder, ir::Resample conventions, const InputOptions& options) {
  const ir::ValueId image = builder.graph().inputs.front().value;
  apply_geometry(options, conventions);
  if (options.colour_order) conventions.bgr = options.colour_order == ColourOrder::bgr;
  if (options.mean) conventions.mean = in_levels("mean", *options.mean);
  if (options.deviation) conventions.deviation = in_levels("deviation", *options.deviation);
  if (std::ranges::min(conventions.deviation) <= 0) fail(ErrorKind::usage, "the deviation must be above 0");
  if (!is_real(builder.dtype(image))) {
    if (options.mean || options.deviation) {
      fail(ErrorKind::usage, "the network takes bytes and scales them itself, so it has no mean or deviation to set");
    }
    conventions.mean.fill(0);
    conventions.deviation.fill(1);
  }
  return builder.feed_from_frames(image, conventions);
}

std::string describe_input(const ir::Graph& graph) {
  const ir::Resample& resample = std::get<ir::Resample>(graph.ops.front().primitive);
  std::string fit = resample.fit == ir::Fit::stretch ? "stretched" : "letterboxed";
  if (resample.fit == ir::Fit::crop) fit = fmt::format("the central {:g} of the short side", resample.crop_ratio);
  return fmt::format("{}, {}, mean {:g}, deviation {:g}", fit, resample.bgr ? "BGR" : "RGB",
                     fmt::join(resample.mean, ","), fmt::join(resample.deviation, ","));
}

}  // namespace foveal::vision
