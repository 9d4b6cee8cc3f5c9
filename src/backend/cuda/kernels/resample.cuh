// Resample: a thread for each pixel of the network's input. A launch fills up to kFramesPerLaunch images.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

/// An image's first pixel also stores its back map.
template <class P, class Body, class Pointers>
FOVEAL_DEVICE void store_pixel(Step& step, const Pointers& tensors, const portable::FittedFrame& frame, int image,
                               int x, int y, const float* values) {
#pragma unroll
  for (int channel = 0; channel < P::kChannels; ++channel) {
    const int at[] = {image, channel, y, x};
    finish<Body>(step, tensors, at, {}, values + channel);
  }
  if (x == 0 && y == 0) tensors.template get<portable::BackMap>(P::kBackMapsSlot)[image] = frame.back;
}

template <class P, class Body, class Pointers>
FOVEAL_DEVICE void resample(const Launch& launch, const Pointers& tensors, const Frames& frames) {
  constexpr int kBlocksPerImage = ceil_div(P::kHeight * P::kWidth, P::kThreads);
  Step step(launch);
  const portable::FittedFrame& frame = frames.frames[blockIdx.x / kBlocksPerImage];
  const int image = frames.first_image + blockIdx.x / kBlocksPerImage;
  const int pixel = blockIdx.x % kBlocksPerImage * P::kThreads + threadIdx.x;
  step.begin();
  step.work_done();
  if (image < P::kImages && pixel < P::kHeight * P::kWidth) {
    const portable::Normalisation normalisation = P::normalisation();
    float values[3];
    portable::resample_pixel(frame, normalisation, pixel % P::kWidth, pixel / P::kWidth, P::kChannels, values);
    store_pixel<P, Body>(step, tensors, frame, image, pixel % P::kWidth, pixel / P::kWidth, values);
  }
  step.end();
}

}  // namespace foveal::kernels
