// Resample: a thread for kRows pixels of a column of the network's input. A block finds each of its rows in the frame,
// and normalises each value of a byte, only once. A launch fills up to kFramesPerLaunch images.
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

/// At an odd whole factor, as from 1920 to 640, a pixel is a copy of one sample.
template <class Format, int kRows>
FOVEAL_DEVICE void blend_column(const portable::FittedFrame& frame, const portable::Neighbours& column,
                                const portable::Neighbours* rows, portable::Rgb* pixels) {
  int second_weights = column.taps.second_weight;
#pragma unroll
  for (int i = 0; i < kRows; ++i) second_weights |= rows[i].taps.second_weight;
  if (second_weights == 0) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) pixels[i] = Format::at(frame, column.first, rows[i].first);
  } else {
#pragma unroll
    for (int i = 0; i < kRows; ++i) pixels[i] = portable::blend_pixels<Format>(frame, column, rows[i]);
  }
}

template <class P, class Body, class Pointers>
FOVEAL_DEVICE void resample(const Launch& launch, const Pointers& tensors, const Frames& frames) {
  constexpr int kRows = P::kRows;
  constexpr int kTileRows = P::kThreads / P::kColumns * kRows;
  constexpr int kAcross = ceil_div(P::kWidth, P::kColumns);
  constexpr int kBlocksPerImage = kAcross * ceil_div(P::kHeight, kTileRows);
  __shared__ portable::Neighbours tile_rows[kTileRows];
  __shared__ float levels[P::kChannels][256];
  Step step(launch);
  const portable::FittedFrame& frame = frames.frames[blockIdx.x / kBlocksPerImage];
  const int image = frames.first_image + blockIdx.x / kBlocksPerImage;
  const int tile_top = blockIdx.x % kBlocksPerImage / kAcross * kTileRows;
  const int first_row = threadIdx.x / P::kColumns * kRows;
  const int x = blockIdx.x % kAcross * P::kColumns + threadIdx.x % P::kColumns;
  const int top = tile_top + first_row;
  const bool stores = image < P::kImages && x < P::kWidth && top < P::kHeight;
  const bool reads = stores && inside(x - frame.left, frame.fitted_width) && top + kRows > frame.top &&
                     top < frame.top + frame.fitted_height;

  // A row of padding reads the nearest real one, so that no branch stands between a thread's loads.
  if (threadIdx.x < kTileRows) {
    const int y = least(tile_top + static_cast<int>(threadIdx.x), P::kHeight - 1);
    tile_rows[threadIdx.x] =
        portable::neighbours_of(frame, portable::clamp_index(y - frame.top, frame.fitted_height), false);
  }
  const portable::Neighbours column = portable::neighbours_of(frame, x - frame.left, true);
  const portable::Normalisation normalisation = P::normalisation();
  static_assert(P::kThreads == 256);
#pragma unroll
  for (int c = 0; c < P::kChannels; ++c) levels[c][threadIdx.x] = portable::normalised(threadIdx.x, normalisation, c);
  __syncthreads();
  step.begin();
  step.work_done();

  portable::Rgb pixels[kRows] = {};
  if (reads) {
    const portable::Neighbours* rows = tile_rows + first_row;
    if (frame.cb == nullptr) {
      blend_column<portable::Interleaved, kRows>(frame, column, rows, pixels);
    } else if (frame.bits == 8) {
      blend_column<portable::Yuv<unsigned char>, kRows>(frame, column, rows, pixels);
    } else {
      blend_column<portable::Yuv<unsigned short>, kRows>(frame, column, rows, pixels);
    }
  }
  const portable::Rgb padding = {normalisation.padding, normalisation.padding, normalisation.padding};
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    if (!stores || top + i >= P::kHeight) break;
    const bool pictured = reads && inside(top + i - frame.top, frame.fitted_height);
    float values[P::kChannels];
#pragma unroll
    for (int c = 0; c < P::kChannels; ++c)
      values[c] = levels[c][portable::byte_for(pictured ? pixels[i] : padding, normalisation, P::kChannels, c)];
    store_pixel<P, Body>(step, tensors, frame, image, x, top + i, values);
  }
  step.end();
}

}  // namespace foveal::kernels
