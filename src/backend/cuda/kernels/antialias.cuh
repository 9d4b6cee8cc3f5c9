// Resample with a filter of ir/portable/antialias.h. A block makes a square tile of the network's input, a thread for
// each pixel. It walks down the frame's rows under the tile, kTile at a time: the threads filter those along the rows
// into shared memory, and then each adds their part to its own pixel. So a frame of any size needs the same memory.
#pragma once

#include "backend/cuda/kernels/resample.cuh"
#include "ir/portable/antialias.h"

namespace foveal::kernels {

template <bool kCubic, int kTile>
class AntialiasedTile {
 public:
  /// Weights beyond these are worked out at each use. They last to a 64th of the size, or a 128th if not cubic.
  static constexpr int kKeptTaps = 256;

  struct Shared {
    portable::Footprint across[kTile];  ///< of no positions where the tile has padding
    portable::Footprint down[kTile];
    int across_weights[kKeptTaps][kTile];
    int down_weights[kTile][kTile];
    portable::Rgb narrowed[kTile][kTile];
  };

  FOVEAL_DEVICE AntialiasedTile(const portable::FittedFrame& frame, Shared& shared) : frame_(frame), shared_(shared) {}

  /// This thread's pixel, in the tile whose corner is at (`left`, `top`) of the fitted frame. All threads must call it.
  FOVEAL_DEVICE portable::Rgb pixel(int left, int top, int padding) {
    if (row_ == 0) shared_.across[column_] = footprint_at(left + column_, frame_.fitted_width, frame_.width);
    if (row_ == 1) shared_.down[column_] = footprint_at(top + column_, frame_.fitted_height, frame_.height);
    __syncthreads();
    const portable::Footprint across = shared_.across[column_];
    const portable::Footprint down = shared_.down[row_];
    for (int tap = row_; tap < least(across.count, int{kKeptTaps}); tap += kTile) {
      shared_.across_weights[tap][column_] = portable::weight_of(across, tap, kCubic);
    }
    int first = frame_.height;
    int end = 0;
    for (const portable::Footprint& footprint : shared_.down) {
      if (footprint.count == 0) continue;
      first = least(first, footprint.first);
      end = greatest(end, footprint.first + footprint.count);
    }

    portable::WeightedSum sum;
    for (int y = first; y < end; y += kTile) {
      __syncthreads();
      shared_.narrowed[row_][column_] = y + row_ < end ? narrow(across, y + row_) : portable::Rgb{};
      const int tap = y + column_ - down.first;
      shared_.down_weights[row_][column_] = inside(tap, down.count) ? portable::weight_of(down, tap, kCubic) : 0;
      __syncthreads();
      for (int i = 0; i < kTile; ++i) portable::add(sum, shared_.narrowed[i][column_], shared_.down_weights[row_][i]);
    }
    return across.count > 0 && down.count > 0 ? portable::pixel_of(sum) : portable::Rgb{padding, padding, padding};
  }

 private:
  static FOVEAL_DEVICE portable::Footprint footprint_at(int fitted, int fitted_size, int size) {
    return inside(fitted, fitted_size) ? portable::footprint_of(fitted, fitted_size, size, kCubic)
                                       : portable::Footprint{};
  }

  FOVEAL_DEVICE portable::Rgb narrow(const portable::Footprint& across, int y) const {
    if (frame_.cb == nullptr) return narrow_as<portable::Interleaved>(across, y);
    if (frame_.bits == 8) return narrow_as<portable::Yuv<unsigned char>>(across, y);
    return narrow_as<portable::Yuv<unsigned short>>(across, y);
  }

  template <class Format>
  FOVEAL_DEVICE portable::Rgb narrow_as(const portable::Footprint& across, int y) const {
    const portable::Offsets row = portable::offsets_of(frame_, y, false);
    const auto read = [&](int tap) {
      return Format::at(frame_, portable::offsets_of(frame_, across.first + tap, true), row);
    };
    const int kept = least(across.count, int{kKeptTaps});
    portable::WeightedSum sum;
#pragma unroll 4
    for (int tap = 0; tap < kept; ++tap) portable::add(sum, read(tap), shared_.across_weights[tap][column_]);
    for (int tap = kept; tap < across.count; ++tap) {
      portable::add(sum, read(tap), portable::weight_of(across, tap, kCubic));
    }
    return portable::pixel_of(sum);
  }

  const portable::FittedFrame& frame_;
  Shared& shared_;
  const int column_ = threadIdx.x % kTile;
  const int row_ = threadIdx.x / kTile;
};

template <class P, class Body, class Pointers>
FOVEAL_DEVICE void resample_antialiased(const Launch& launch, const Pointers& tensors, const Frames& frames) {
  using Tile = AntialiasedTile<P::kCubic, P::kTile>;
  constexpr int kTilesAcross = ceil_div(P::kWidth, P::kTile);
  constexpr int kTilesPerImage = kTilesAcross * ceil_div(P::kHeight, P::kTile);
  __shared__ typename Tile::Shared shared;
  Step step(launch);
  const portable::FittedFrame frame = frames.frames[blockIdx.x / kTilesPerImage];
  const int image = frames.first_image + blockIdx.x / kTilesPerImage;
  const int left = blockIdx.x % kTilesAcross * P::kTile;
  const int top = blockIdx.x % kTilesPerImage / kTilesAcross * P::kTile;
  const portable::Normalisation normalisation = P::normalisation();
  step.begin();
  const portable::Rgb pixel = Tile(frame, shared).pixel(left - frame.left, top - frame.top, normalisation.padding);
  step.work_done();
  const int x = left + threadIdx.x % P::kTile;
  const int y = top + threadIdx.x / P::kTile;
  if (image < P::kImages && x < P::kWidth && y < P::kHeight) {
    float values[3];
    portable::normalise(pixel, normalisation, P::kChannels, values);
    store_pixel<P, Body>(step, tensors, frame, image, x, y, values);
  }
  step.end();
}

}  // namespace foveal::kernels
