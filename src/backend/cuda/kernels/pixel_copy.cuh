// A fitted frame as interleaved bytes with no gap between rows: a thread for each pixel. Nothing is compiled in.
#pragma once

#include "backend/cuda/kernels/launch.h"
#include "backend/cuda/kernels/ptx.cuh"

namespace foveal::kernels {

FOVEAL_DEVICE void copy_pixel(const PixelCopy& job) {
  const int width = job.frame.fitted_width;
  const int pixel = blockIdx.x * kPixelCopyThreads + threadIdx.x;
  if (pixel >= width * job.frame.fitted_height) return;
  const portable::Rgb colour = portable::fitted_pixel(job.frame, pixel % width, pixel / width);
  unsigned char* to = job.to + static_cast<long long>(pixel) * job.pixel_bytes;
  to[0] = static_cast<unsigned char>(job.blue_first != 0 ? colour.blue : colour.red);
  to[1] = static_cast<unsigned char>(colour.green);
  to[2] = static_cast<unsigned char>(job.blue_first != 0 ? colour.red : colour.blue);
  if (job.pixel_bytes == 4) to[3] = 255;
}

}  // namespace foveal::kernels

extern "C" __global__ void __launch_bounds__(foveal::kernels::kPixelCopyThreads)
    foveal_step(FOVEAL_ARGUMENT foveal::kernels::PixelCopy job) {
  foveal::kernels::copy_pixel(job);
}
