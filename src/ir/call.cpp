#include "ir/call.h"

#include <algorithm>
#include <cmath>

#include "ir/frame_layout.h"

namespace foveal::ir {

portable::FittedFrame fit_frame(const FrameView& frame, Fit fit, int width, int height) {
  portable::FittedFrame fitted = describe_frame(frame);
  double ratio_x = static_cast<double>(width) / frame.width;
  double ratio_y = static_cast<double>(height) / frame.height;
  if (fit != Fit::stretch) ratio_x = ratio_y = std::min(ratio_x, ratio_y);
  const auto scaled = [&](int size, double ratio, int limit) {
    const double exact = size * ratio;
    return std::clamp(static_cast<int>(fit == Fit::top_left ? exact : std::nearbyint(exact)), 1, limit);
  };
  fitted.fitted_width = scaled(frame.width, ratio_x, width);
  fitted.fitted_height = scaled(frame.height, ratio_y, height);
  // OpenCV inverts the scale rather than dividing the other way, which can differ in the last bit.
  fitted.step_x = 1.0 / (static_cast<double>(fitted.fitted_width) / frame.width);
  fitted.step_y = 1.0 / (static_cast<double>(fitted.fitted_height) / frame.height);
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

portable::Normalisation normalisation_of(const Resample& resample) {
  const auto& [mean, deviation] = std::pair(resample.mean, resample.deviation);
  return {
      {mean[0], mean[1], mean[2]}, {deviation[0], deviation[1], deviation[2]}, resample.padding, resample.bgr ? 1 : 0};
}

}  // namespace foveal::ir
