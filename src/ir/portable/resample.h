// Bilinear resizing of bytes in fixed point, bit for bit as OpenCV's INTER_LINEAR.
#pragma once

#include "ir/portable/boxes.h"

namespace foveal::portable {

/// A frame and its place in the network's input. All zeros is an empty slot, which has only padding.
struct FittedFrame {
  const unsigned char* data;
  long long pitch;
  double step_x, step_y;  ///< source pixels per fitted pixel
  int width, height;
  int left, top, fitted_width, fitted_height;
  unsigned char pixel_bytes;
  unsigned char red, green, blue;  ///< each sample's offset in a pixel
  BackMap back;
};

struct Normalisation {
  float mean[3];
  float deviation[3];
  int padding;
  int bgr;
};

/// Two neighbouring source positions and their weights, which have 11 fractional bits.
struct Taps {
  int first, second, first_weight, second_weight;
};

FOVEAL_PORTABLE float source_position(int fitted, double step) {
#ifdef __CUDA_ARCH__
  return static_cast<float>(__dmul_rn(fitted + 0.5, step) - 0.5);  // a fused multiply-add would round differently
#else
  const volatile double scaled = (fitted + 0.5) * step;
  return static_cast<float>(scaled - 0.5);
#endif
}

FOVEAL_PORTABLE int clamp_index(int index, int size) { return index < 0 ? 0 : (index < size ? index : size - 1); }

/// At the left and right borders the fraction is dropped; at the top and bottom only the rows are clamped.
FOVEAL_PORTABLE Taps taps(int fitted, double step, int size, bool horizontal) {
  const float position = source_position(fitted, step);
  const int first = static_cast<int>(floorf(position));
  const bool at_border = first < 0 || first >= size - 1;
  const float fraction = horizontal && at_border ? 0.0F : position - static_cast<float>(first);
  return {clamp_index(first, size), clamp_index(first + 1, size), static_cast<int>(rintf((1.0F - fraction) * 2048.0F)),
          static_cast<int>(rintf(fraction * 2048.0F))};
}

/// One sample, from its pointers in the first pixel of the two rows.
FOVEAL_PORTABLE int blend(const unsigned char* upper, const unsigned char* lower, int pixel_bytes, const Taps& x,
                          const Taps& y) {
  const int left = x.first * pixel_bytes;
  const int right = x.second * pixel_bytes;
  const int above = (upper[left] * x.first_weight + upper[right] * x.second_weight) >> 4;
  const int below = (lower[left] * x.first_weight + lower[right] * x.second_weight) >> 4;
  return (((above * y.first_weight) >> 16) + ((below * y.second_weight) >> 16) + 2) >> 2;
}

/// OpenCV's fixed-point BT.601 luma.
FOVEAL_PORTABLE int luma(int red, int green, int blue) {
  return (red * 9798 + green * 19235 + blue * 3735 + 16384) >> 15;
}

/// The `channels` (3 or 1) values of the network's input at column `x` of row `y`.
FOVEAL_PORTABLE void resample_pixel(const FittedFrame& frame, const Normalisation& normalisation, int x, int y,
                                    int channels, float* values) {
  int red = normalisation.padding;
  int green = red;
  int blue = red;
  x -= frame.left;
  y -= frame.top;
  if (x >= 0 && x < frame.fitted_width && y >= 0 && y < frame.fitted_height) {
    const Taps across = taps(x, frame.step_x, frame.width, true);
    const Taps down = taps(y, frame.step_y, frame.height, false);
    const unsigned char* upper = frame.data + down.first * frame.pitch;
    const unsigned char* lower = frame.data + down.second * frame.pitch;
    red = blend(upper + frame.red, lower + frame.red, frame.pixel_bytes, across, down);
    green = blend(upper + frame.green, lower + frame.green, frame.pixel_bytes, across, down);
    blue = blend(upper + frame.blue, lower + frame.blue, frame.pixel_bytes, across, down);
  }
  const int first = channels == 1 ? luma(red, green, blue) : (normalisation.bgr != 0 ? blue : red);
  const int bytes[3] = {first, green, normalisation.bgr != 0 ? red : blue};
  for (int c = 0; c < channels; ++c) {
    values[c] = (static_cast<float>(bytes[c]) - normalisation.mean[c]) / normalisation.deviation[c];
  }
}

}  // namespace foveal::portable
