#include "backend/cpu/conv/patch.h"

namespace foveal::backend::cpu {
namespace {

bool is_padded(const ir::Slide& slide) { return slide.pad_before != 0 || slide.pad_after != 0; }

}  // namespace

Patch::Axis::Axis(const ir::Slide& along, int64_t outputs) : slide(along) {
  by_tap = outputs * slide.size < used(outputs);
  extent = used(outputs);
}

int64_t Patch::Axis::source(int64_t first_output, int64_t i) const {
  const int64_t origin = first_output * slide.stride - slide.pad_before;
  return origin + (by_tap ? i / slide.size * slide.stride + i % slide.size * slide.dilation : i);
}

Patch::Patch(const ConvProblem& problem, int64_t block_height, int64_t block_width)
    : input_(problem.input),
      y_(problem.window.y, block_height),
      x_(problem.window.x, block_width),
      copied_(is_padded(y_.slide) || is_padded(x_.slide)) {
  const auto set_pitches = [&](const Axis& axis, int64_t pitch, int64_t& output, int64_t& tap) {
    const bool by_tap = copied_ && axis.by_tap;
    output = pitch * (by_tap ? axis.slide.size : axis.slide.stride);
    tap = pitch * (by_tap ? 1 : axis.slide.dilation);
  };
  set_pitches(y_, copied_ ? x_.extent * input_.channels : input_.row_pitch, output_pitch_y_, tap_pitch_y_);
  set_pitches(x_, copied_ ? input_.channels : input_.pixel_pitch, output_pitch_x_, tap_pitch_x_);
}

void Patch::copy_row(const float* row, Interval outputs, Interval channels, float* to) const {
  const int64_t count = x_.used(outputs.size());
  const int64_t pitch = input_.channels;
  if (!x_.by_tap && input_.pixel_pitch == pitch && channels.size() == pitch) {
    const int64_t origin = x_.source(outputs.first, 0);
    const int64_t first = std::clamp<int64_t>(-origin, 0, count);
    const int64_t end = std::clamp<int64_t>(input_.width - origin, first, count);
    std::fill(to, to + first * pitch, 0.0F);
    if (end > first) std::copy_n(row + (origin + first) * pitch, (end - first) * pitch, to + first * pitch);
    std::fill(to + end * pitch, to + count * pitch, 0.0F);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const int64_t x = x_.source(outputs.first, i);
    float* pixel = to + i * pitch + channels.first;
    if (x >= 0 && x < input_.width) {
      std::copy_n(row + x * input_.pixel_pitch + channels.first, channels.size(), pixel);
    } else {
      std::fill_n(pixel, channels.size(), 0.0F);
    }
  }
}

void Patch::prepare(const float* input, const Block& block, Interval channels, float* copy,
                    const float** pixels) const {
  const float* origin = copy;
  if (copied_) {
    const int64_t row_floats = x_.extent * input_.channels;
    for (int64_t i = 0; i < y_.used(block.y.size()); ++i) {
      const int64_t y = y_.source(block.y.first, i);
      if (y >= 0 && y < input_.height) {
        copy_row(input + input_.at(block.n, y, 0), block.x, channels, copy + i * row_floats);
      } else {
        std::fill_n(copy + i * row_floats, row_floats, 0.0F);
      }
    }
  } else {
    origin = input + input_.at(block.n, block.y.first * y_.slide.stride, block.x.first * x_.slide.stride);
  }
  for (int64_t y = 0; y < block.y.size(); ++y) {
    for (int64_t x = 0; x < block.x.size(); ++x) *pixels++ = origin + y * output_pitch_y_ + x * output_pitch_x_;
  }
}

}  // namespace foveal::backend::cpu
