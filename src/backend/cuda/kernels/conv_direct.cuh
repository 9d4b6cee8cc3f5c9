// Convolution on CUDA cores in true FP32, as an implicit matrix product, for any strides and any window.
//
// A block computes kTileM pixels by kTileN filters of one group. It walks the taps and channels kDepth at a time
// through shared memory, and loads the next slab into registers while it works on this one. A thread holds
// kRows pixels by 4 filters.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

/// The weights are float32 [group, filter block, 1 + slabs * kDepth, kTileN]: the bias, then taps by channels.
template <class P, class Body, class Pointers>
FOVEAL_DEVICE void conv_direct(const Launch& launch, const Pointers& tensors) {
  using Input = typename P::Input;
  using Index = typename P::Index;
  using Quad = Vector<float, 4>;
  constexpr int kDepth = P::kDepth;
  constexpr int kTerms = P::kTapsY * P::kTapsX * P::kChannels;
  constexpr int kSlabs = ceil_div(kTerms, kDepth);
  constexpr int kFilterBlocks = ceil_div(P::kFilters, P::kTileN);
  constexpr int kColumns = P::kTileN / 4;
  constexpr int kInputQuads = ceil_div(P::kTileM * kDepth / 4, P::kThreads);
  constexpr int kWeightQuads = ceil_div(kDepth * kColumns, P::kThreads);
  constexpr Index kPixels = static_cast<Index>(P::kImages) * P::kOutHeight * P::kOutWidth;

  __shared__ Quad inputs[P::kTileM][kDepth / 4 + 1];  // the padding keeps rows in different banks
  __shared__ Quad filters[kDepth * kColumns];

  Step step(launch);
  const int filter_block = blockIdx.x % (kFilterBlocks * P::kGroups);
  const int group = filter_block / kFilterBlocks;
  const Index first_pixel = static_cast<Index>(blockIdx.x / (kFilterBlocks * P::kGroups)) * P::kTileM;
  const Quad* weights = static_cast<const Quad*>(launch.weights) + filter_block * (1LL + kSlabs * kDepth) * kColumns;
  const int column = threadIdx.x % kColumns;
  const int first_row = threadIdx.x / kColumns;
  const Input* input =
      tensors.template get<Input>(P::kInputSlot) + static_cast<Index>(group) * P::kChannels * P::kChannelStride;

  const auto input_quad = [&](Index pixel, int term) {
    const Index image = pixel / (P::kOutWidth * P::kOutHeight);
    const int top = pixel / P::kOutWidth % P::kOutHeight * P::kStrideY - P::kPadTop;
    const int left = pixel % P::kOutWidth * P::kStrideX - P::kPadLeft;
    constexpr int kRun = P::kLoadsQuads ? 4 : 1;
    Quad quad = {};
#pragma unroll
    for (int e = 0; e < 4; e += kRun) {
      const int tap = (term + e) / P::kChannels;
      const int y = top + tap / P::kTapsX * P::kDilationY;
      const int x = left + tap % P::kTapsX * P::kDilationX;
      if (pixel >= kPixels || term + e >= kTerms || !inside(y, P::kHeight) || !inside(x, P::kWidth)) continue;
      const auto run = load_vector<kRun>(input + image * P::kImageStride + static_cast<Index>(y) * P::kRowStride +
                                         static_cast<Index>(x) * P::kPixelStride +
                                         static_cast<Index>((term + e) % P::kChannels) * P::kChannelStride);
#pragma unroll
      for (int i = 0; i < kRun; ++i) quad.items[e + i] = run[i];
    }
    return quad;
  };

  Quad next_inputs[kInputQuads];
  Quad next_filters[kWeightQuads];
  const auto fetch = [&](int slab) {
#pragma unroll
    for (int i = 0; i < kInputQuads; ++i) {
      const int item = threadIdx.x + i * P::kThreads;
      if (item >= P::kTileM * kDepth / 4) break;
      next_inputs[i] = input_quad(first_pixel + item / (kDepth / 4), slab * kDepth + item % (kDepth / 4) * 4);
    }
#pragma unroll
    for (int i = 0; i < kWeightQuads; ++i) {
      const int item = threadIdx.x + i * P::kThreads;
      if (item < kDepth * kColumns) next_filters[i] = weights[(1LL + slab * kDepth) * kColumns + item];
    }
  };

  float sums[P::kRows][4];
  const Quad bias = weights[column];
#pragma unroll
  for (int i = 0; i < P::kRows * 4; ++i) sums[i / 4][i % 4] = bias[i % 4];
  step.begin();
  fetch(0);

#pragma unroll 1
  for (int slab = 0; slab < kSlabs; ++slab) {
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kInputQuads; ++i) {
      const int item = threadIdx.x + i * P::kThreads;
      if (item < P::kTileM * kDepth / 4) inputs[item / (kDepth / 4)][item % (kDepth / 4)] = next_inputs[i];
    }
#pragma unroll
    for (int i = 0; i < kWeightQuads; ++i) {
      const int item = threadIdx.x + i * P::kThreads;
      if (item < kDepth * kColumns) filters[item] = next_filters[i];
    }
    __syncthreads();
    if (slab + 1 < kSlabs) fetch(slab + 1);

#pragma unroll
    for (int k = 0; k < kDepth; k += 4) {
      const Quad taps[] = {filters[k * kColumns + column], filters[(k + 1) * kColumns + column],
                           filters[(k + 2) * kColumns + column], filters[(k + 3) * kColumns + column]};
#pragma unroll
      for (int row = 0; row < P::kRows; ++row) {
        const Quad pixel = inputs[first_row + row * (P::kTileM / P::kRows)][k / 4];
#pragma unroll
        for (int i = 0; i < 16; ++i) sums[row][i % 4] = fmaf(pixel[i / 4], taps[i / 4][i % 4], sums[row][i % 4]);
      }
    }
  }
  step.work_done();

  const int vector = filter_block % kFilterBlocks * kColumns + column;
  const int count = P::kFilters % 4 == 0 ? 4 : P::kFilters - vector * 4;
#pragma unroll
  for (int row = 0; row < P::kRows; ++row) {
    const Index pixel = first_pixel + first_row + row * (P::kTileM / P::kRows);
    if (pixel >= kPixels || vector * 4 >= P::kFilters) break;
    const Index at[] = {pixel / (P::kOutWidth * P::kOutHeight), pixel / P::kOutWidth % P::kOutHeight,
                        pixel % P::kOutWidth, group, vector};
    finish<Body>(step, tensors, at, Body::fetch(tensors, at), sums[row], count);
  }
  step.end();
}

}  // namespace foveal::kernels
