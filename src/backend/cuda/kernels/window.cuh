// Pooling and depthwise convolution: each thread slides the window for one vector of channels over kColumns
// neighbouring outputs of a row, so that it loads the pixels which they share once. With kHoldsWeights it fetches
// all its weights into registers while the kernel before still runs.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

enum class WindowKind { max, average, average_with_padding, depthwise };

/// How many of a window's taps lie in [low, high).
template <int kTaps, int kDilation>
FOVEAL_DEVICE int taps_within(int origin, int low, int high) {
  const int first = origin >= low ? 0 : ceil_div(low - origin, kDilation);
  return greatest(least(kTaps, ceil_div(greatest(high - origin, 0), kDilation)) - first, 0);
}

template <class P>
FOVEAL_DEVICE float window_divisor(int top, int left) {
  if constexpr (P::kKind == WindowKind::average) {
    return taps_within<P::kTapsY, P::kDilationY>(top, 0, P::kHeight) *
           taps_within<P::kTapsX, P::kDilationX>(left, 0, P::kWidth);
  } else {
    return taps_within<P::kTapsY, P::kDilationY>(top, -P::kPadTop, P::kHeight + P::kPadBottom) *
           taps_within<P::kTapsX, P::kDilationX>(left, -P::kPadLeft, P::kWidth + P::kPadRight);
  }
}

/// The weights are float32 [1 + taps, channels], the bias first.
template <class P, class Body, class Pointers>
FOVEAL_DEVICE void window(const Launch& launch, const Pointers& tensors) {
  using Input = typename P::Input;
  using Index = typename P::Index;
  constexpr int kWidth = Body::kWidth;
  constexpr int kVectors = P::kChannels / kWidth;
  constexpr int kRuns = ceil_div(P::kOutWidth, P::kColumns);
  constexpr bool kIsMax = P::kKind == WindowKind::max;
  constexpr bool kHasWeights = P::kKind == WindowKind::depthwise;
  // A short row is unrolled whole. A long one has one column per thread, and a loop over its taps.
  constexpr int kStep = P::kColumns == 1 ? P::kDilationX : 1;
  constexpr int kSpan = (P::kColumns - 1) * P::kStrideX + (P::kTapsX - 1) * P::kDilationX + 1;

  Step step(launch);
  const Index thread =
      static_cast<Index>(step.part_for(blockIdx.x, gridDim.x)) * P::kThreads + static_cast<Index>(threadIdx.x);
  const int vector = thread % kVectors;
  const int x = thread / kVectors % kRuns * P::kColumns;
  const int y = thread / kVectors / kRuns % P::kOutHeight;
  const int image = thread / kVectors / kRuns / P::kOutHeight;
  const int top = y * P::kStrideY - P::kPadTop;
  const int left = x * P::kStrideX - P::kPadLeft;
  const float* weights = static_cast<const float*>(launch.weights) + vector * kWidth;
  const float neutral = kIsMax ? -__int_as_float(0x7f800000) : 0.0F;

  float sums[P::kColumns][kWidth];
#pragma unroll
  for (int i = 0; i < P::kColumns * kWidth; ++i)
    sums[i / kWidth][i % kWidth] = kHasWeights ? weights[i % kWidth] : neutral;
  const auto weights_of = [&](int tap) { return load_vector<kWidth>(weights + (1 + tap) * P::kChannels); };
  Vector<float, kWidth> held[P::kHoldsWeights ? P::kTapsY * P::kTapsX : 1];
  if constexpr (P::kHoldsWeights) {
#pragma unroll
    for (int tap = 0; tap < P::kTapsY * P::kTapsX; ++tap) held[tap] = weights_of(tap);
  }
  step.begin();

  if (image < P::kImages) {
    const Input* input = tensors.template get<Input>(P::kInputSlot) + static_cast<Index>(image) * P::kImageStride +
                         static_cast<Index>(vector) * kWidth * P::kChannelStride;
#pragma unroll P::kUnrollY
    for (int dy = 0; dy < P::kTapsY; ++dy) {
      const int row = top + dy * P::kDilationY;
#pragma unroll P::kUnrollX
      for (int offset = 0; offset < kSpan; offset += kStep) {
        // A tap outside is loaded from the border and then dropped: without branches, all loads are in flight at once.
        const bool exists = inside(row, P::kHeight) && inside(left + offset, P::kWidth);
        auto pixel =
            load_vector<kWidth>(input + static_cast<Index>(portable::clamp_index(row, P::kHeight)) * P::kRowStride +
                                static_cast<Index>(portable::clamp_index(left + offset, P::kWidth)) * P::kPixelStride);
        if (kHasWeights && !exists) pixel = {};
#pragma unroll
        for (int column = 0; column < P::kColumns; ++column) {
          const int distance = offset - column * P::kStrideX;
          const int dx = distance / P::kDilationX;
          if (distance < 0 || distance % P::kDilationX != 0 || dx >= P::kTapsX) continue;
          Vector<float, kWidth> tap;
          if constexpr (kHasWeights)
            tap = P::kHoldsWeights ? held[dy * P::kTapsX + dx] : weights_of(dy * P::kTapsX + dx);
#pragma unroll
          for (int e = 0; e < kWidth; ++e) {
            float& sum = sums[column][e];
            if constexpr (kHasWeights) {
              sum = fmaf(pixel[e], tap[e], sum);
            } else {
              sum = exists ? (kIsMax ? portable::maximum(sum, pixel[e]) : sum + pixel[e]) : sum;
            }
          }
        }
      }
    }
    step.work_done();

#pragma unroll
    for (int column = 0; column < P::kColumns; ++column) {
      if (P::kOutWidth % P::kColumns != 0 && x + column >= P::kOutWidth) break;
      if constexpr (!kIsMax && !kHasWeights) {
        const float divisor = window_divisor<P>(top, left + column * P::kStrideX);
#pragma unroll
        for (int e = 0; e < kWidth; ++e) sums[column][e] /= divisor;
      }
      const int at[] = {image, y, x + column, 0, vector};
      finish<Body>(step, tensors, at, Body::fetch(tensors, at), sums[column]);
    }
  }
  step.end();
}

}  // namespace foveal::kernels
