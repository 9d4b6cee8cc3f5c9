// Which of a window's taps meet the input, for the kernels that skip the padding.
#pragma once

#include "backend/cpu/kernel.h"

namespace foveal::backend::cpu {

inline int64_t input_at(const ir::Slide& slide, int64_t output, int64_t tap) {
  return output * slide.stride - slide.pad_before + tap * slide.dilation;
}

/// The i in [0, count) for which origin + i * step falls in [low, high).
inline Interval steps_within(int64_t origin, int64_t step, int64_t count, int64_t low, int64_t high) {
  const int64_t first = ceil_div(std::max<int64_t>(low - origin, 0), step);
  const int64_t end = std::min(count, ceil_div(std::max<int64_t>(high - origin, 0), step));
  return {first, std::max(first, end)};
}

/// The taps of an output that fall in [low, high).
inline Interval taps_within(const ir::Slide& slide, int64_t output, int64_t low, int64_t high) {
  return steps_within(input_at(slide, output, 0), slide.dilation, slide.size, low, high);
}

}  // namespace foveal::backend::cpu
