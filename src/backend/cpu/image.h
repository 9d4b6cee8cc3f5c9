#pragma once

#include "backend/cpu/kernel.h"

namespace foveal::backend::cpu {

/// A float32 NCHW value whose channels lie next to each other.
struct Image {
  int buffer = -1;
  int64_t offset = 0;
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t image_pitch = 0;
  int64_t row_pitch = 0;
  int64_t pixel_pitch = 0;

  static bool suits(const Operand& value) {
    return value.dtype == DType::f32 && (value.strides[1] == 1 || value.shape[1] == 1);
  }
  static Image of(const Operand& value) {
    const Shape& shape = value.shape;
    return {value.buffer, value.offset,     shape[0],         shape[1],        shape[2],
            shape[3],     value.strides[0], value.strides[2], value.strides[3]};
  }

  float* data(const Workspace& workspace) const {
    return reinterpret_cast<float*>(workspace.buffers[static_cast<size_t>(buffer)]) + offset;
  }
  int64_t at(int64_t n, int64_t y, int64_t x) const { return n * image_pitch + y * row_pitch + x * pixel_pitch; }
  /// Counts the pixels row by row and image by image.
  int64_t number_of(int64_t n, int64_t y, int64_t x) const { return (n * height + y) * width + x; }
};

}  // namespace foveal::backend::cpu
