#include "ir/call.h"

#include <algorithm>
#include <cmath>

#include "ir/frame_layout.h"

namespace foveal::ir {
namespace {

void set_steps(portable::FittedFrame& fitted) {
  // OpenCV inverts the scale rather than dividing the other way, which can differ in the last bit.
  fitted.step_x = 1.0 / (static_cast<double>(fitted.fitted_width) / fitted.width);
  fitted.step_y = 1.0 / (static_cast<double>(fitted.fitted_height) / fitted.height);
}

portable::FittedFrame cropped(portable::FittedFrame fitted, int width, int height, double crop_ratio) {
  constexpr int64_t kLongest = 1 << 30;
  // The nudge keeps 224 / (224.0 / 232) from becoming 231.
  const auto before_crop = [&](int size) { return static_cast<int64_t>(size / crop_ratio + 1e-4); };
  const int64_t across = before_crop(width);
  const int64_t down = before_crop(height);
  fitted.fitted_width = static_cast<int>(std::min(std::max(across, down * fitted.width / fitted.height), kLongest));
  fitted.fitted_height = static_cast<int>(std::min(std::max(down, across * fitted.height / fitted.width), kLongest));
  fitted.left = static_cast<int>(std::nearbyint((width - fitted.fitted_width) / 2.0));
  fitted.top = static_cast<int>(std::nearbyint((height - fitted.fitted_height) / 2.0));
  set_steps(fitted);
  fitted.back = {static_cast<float>(fitted.left),       static_cast<float>(fitted.top),
                 static_cast<float>(1 / fitted.step_x), static_cast<float>(1 / fitted.step_y),
                 static_cast<float>(fitted.width),      static_cast<float>(fitted.height)};
  return fitted;
}

}  // namespace

portable::FittedFrame fit_frame(const FrameView& frame, Fit fit, int width, int height, double crop_ratio) {
  portable::FittedFrame fitted = describe_frame(frame);
  if (fit == Fit::crop) return cropped(fitted, width, height, crop_ratio);
  double ratio_x = static_cast<double>(width) / frame.width;
  double ratio_y = static_cast<double>(height) / frame.height;
  if (fit != Fit::stretch) ratio_x = ratio_y = std::min(ratio_x, ratio_y);
  const auto scaled = [&](int size, double ratio, int limit) {
    const double exact = size * ratio;
    return std::clamp(static_cast<int>(fit == Fit::top_left ? exact : std::nearbyint(exact)), 1, limit);
  };
  fitted.fitted_width = scaled(frame.width, ratio_x, width);
  fitted.fitted_height = scaled(frame.height, ratio_y, height);
  set_steps(fitted);
  if (fit != Fit::top_left) {
    fitted.left = (width - fitted.fitted_width) / 2;
    fitted.top = (height - fitted.fitted_height) / 2;
  }

  const bool exact = fit == Fit::letterbox_fractional;
  fitted.back = {static_cast<float>(exact ? (width - frame.width * ratio_x) / 2 : fitted.left),
                 static_cast<float>(exact ? (height - frame.height * ratio_y) / 2 : fitted.top),
                 static_cast<float>(ratio_x),
                 static_cast<float>(ratio_y),
                 static_cast<float>(frame.width),
                 static_cast<float>(frame.height)};
  return fitted;
}

portable::FittedFrame fit_slot(std::span<const FrameView> frames, size_t slot, const Resample& resample, int width,
                               int height) {
  if (frames.empty()) return {};
  return fit_frame(frames[std::min(slot, frames.size() - 1)], resample.fit, width, height, resample.crop_ratio);
}

portable::Normalisation normalisation_of(const Resample& resample) {
  const auto& [mean, deviation] = std::pair(resample.mean, resample.deviation);
  return {
      {mean[0], mean[1], mean[2]}, {deviation[0], deviation[1], deviation[2]}, resample.padding, resample.bgr ? 1 : 0};
}

}  // namespace foveal::ir
