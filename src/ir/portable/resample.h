// Bilinear resizing of bytes in fixed point, bit for bit as OpenCV's INTER_LINEAR.
// A YUV frame gives exactly what it would if all its pixels had first been converted to RGB.
#pragma once

#include "ir/portable/frame.h"

namespace foveal::portable {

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
  const int second_weight = static_cast<int>(rintf(fraction * 2048.0F));
  // A neighbour without weight is not fetched. From 1920 to 640 none has any.
  return {clamp_index(first, size), clamp_index(second_weight != 0 ? first + 1 : first, size),
          static_cast<int>(rintf((1.0F - fraction) * 2048.0F)), second_weight};
}

/// One sample from its upper left, upper right, lower left and lower right neighbours.
FOVEAL_PORTABLE int blend(int a, int b, int c, int d, const Taps& x, const Taps& y) {
  const int above = (a * x.first_weight + b * x.second_weight) >> 4;
  const int below = (c * x.first_weight + d * x.second_weight) >> 4;
  return (((above * y.first_weight) >> 16) + ((below * y.second_weight) >> 16) + 2) >> 2;
}

/// What a column (`horizontal`) or a row of the fitted frame is blended from.
struct Neighbours {
  Offsets first, second;
  Taps taps;
};

FOVEAL_PORTABLE Neighbours neighbours_of(const FittedFrame& frame, int fitted, bool horizontal) {
  const Taps found =
      horizontal ? taps(fitted, frame.step_x, frame.width, true) : taps(fitted, frame.step_y, frame.height, false);
  return {offsets_of(frame, found.first, horizontal), offsets_of(frame, found.second, horizontal), found};
}

template <class Format>
FOVEAL_PORTABLE Rgb blend_pixels(const FittedFrame& frame, const Neighbours& column, const Neighbours& row) {
  const Rgb a = Format::at(frame, column.first, row.first);
  const Rgb b = Format::at(frame, column.second, row.first);
  const Rgb c = Format::at(frame, column.first, row.second);
  const Rgb d = Format::at(frame, column.second, row.second);
  const Taps& x = column.taps;
  const Taps& y = row.taps;
  return {blend(a.red, b.red, c.red, d.red, x, y), blend(a.green, b.green, c.green, d.green, x, y),
          blend(a.blue, b.blue, c.blue, d.blue, x, y)};
}

/// Column `x` of row `y` of the fitted frame.
FOVEAL_PORTABLE Rgb fitted_pixel(const FittedFrame& frame, int x, int y) {
  const Neighbours across = neighbours_of(frame, x, true);
  const Neighbours down = neighbours_of(frame, y, false);
  if (frame.cb == nullptr) return blend_pixels<Interleaved>(frame, across, down);
  if (frame.bits == 8) return blend_pixels<Yuv<unsigned char>>(frame, across, down);
  return blend_pixels<Yuv<unsigned short>>(frame, across, down);
}

/// OpenCV's fixed-point BT.601 luma.
FOVEAL_PORTABLE int luma(int red, int green, int blue) {
  return (red * 9798 + green * 19235 + blue * 3735 + 16384) >> 15;
}

/// What a pixel has for channel `c` of the network's `channels`, which are 3 or 1.
FOVEAL_PORTABLE int byte_for(const Rgb& pixel, const Normalisation& normalisation, int channels, int c) {
  if (channels == 1) return luma(pixel.red, pixel.green, pixel.blue);
  if (c == 1) return pixel.green;
  return (c == 0) == (normalisation.bgr != 0) ? pixel.blue : pixel.red;
}

FOVEAL_PORTABLE float normalised(int byte, const Normalisation& normalisation, int c) {
  return (static_cast<float>(byte) - normalisation.mean[c]) / normalisation.deviation[c];
}

/// The values that the network gets for a pixel.
FOVEAL_PORTABLE void normalise(const Rgb& pixel, const Normalisation& normalisation, int channels, float* values) {
  for (int c = 0; c < channels; ++c) {
    values[c] = normalised(byte_for(pixel, normalisation, channels, c), normalisation, c);
  }
}

/// The values of the network's input at column `x` of row `y`.
FOVEAL_PORTABLE void resample_pixel(const FittedFrame& frame, const Normalisation& normalisation, int x, int y,
                                    int channels, float* values) {
  Rgb pixel = {normalisation.padding, normalisation.padding, normalisation.padding};
  x -= frame.left;
  y -= frame.top;
  if (x >= 0 && x < frame.fitted_width && y >= 0 && y < frame.fitted_height) pixel = fitted_pixel(frame, x, y);
  normalise(pixel, normalisation, channels, values);
}

}  // namespace foveal::portable
