// Pooling and depthwise convolution: each thread slides the window for one vector of channels over kRows x kColumns
// neighbouring outputs, so that it loads the pixels which they share once. With kHoldsWeights it fetches all its
// weights into registers while the kernel before still runs.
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
FOVEAL_DEVICE float window_divisor(int y, int x) {
  const int top = y * P::kStrideY - P::kPadTop;
  const int left = x * P::kStrideX - P::kPadLeft;
  if constexpr (P::kKind == WindowKind::average) {
    return taps_within<P::kTapsY, P::kDilationY>(top, 0, P::kHeight) *
           taps_within<P::kTapsX, P::kDilationX>(left, 0, P::kWidth);
  } else {
    return taps_within<P::kTapsY, P::kDilationY>(top, -P::kPadTop, P::kHeight + P::kPadBottom) *
           taps_within<P::kTapsX, P::kDilationX>(left, -P::kPadLeft, P::kWidth + P::kPadRight);
  }
}

/// What stands for a pixel outside the input, and changes no result.
template <WindowKind kKind, class T, int kWidth>
FOVEAL_DEVICE Vector<T, kWidth> neutral() {
  constexpr unsigned short kHalfMinusInfinity = 0xfc00;
  Vector<T, kWidth> vector = {};
  if constexpr (kKind == WindowKind::max) {
#pragma unroll
    for (int e = 0; e < kWidth; ++e) {
      if constexpr (!kSame<T, Half>) {
        vector.items[e] = -__int_as_float(0x7f800000);
      } else if constexpr (kWidth == 1) {
        vector.items[e] = {kHalfMinusInfinity};
      } else {
        vector.pairs[e / 2] = kHalfMinusInfinity * 0x10001U;
      }
    }
  }
  return vector;
}

template <WindowKind kKind, class Input, int kWidth>
FOVEAL_DEVICE void gather(Vector<float, kWidth>& sum, const Vector<Input, kWidth>& pixel,
                          const Vector<float, kWidth>& weights) {
#pragma unroll
  for (int e = 0; e < kWidth; ++e) {
    if constexpr (kKind == WindowKind::max) {
      sum.items[e] = portable::maximum(sum[e], pixel[e]);
    } else {
      sum.items[e] = kKind == WindowKind::depthwise ? fmaf(pixel[e], weights[e], sum[e]) : sum[e] + pixel[e];
    }
  }
}

/// A maximum needs no rounding, so FP16 can be compared as it is, two channels at a time.
template <WindowKind kKind, int kWidth>
FOVEAL_DEVICE void gather(Vector<Half, kWidth>& largest, const Vector<Half, kWidth>& pixel,
                          const Vector<float, kWidth>& /*weights*/) {
#pragma unroll
  for (int i = 0; i < kWidth / 2; ++i) largest.pairs[i] = ptx::max_halves(largest.pairs[i], pixel.pairs[i]);
}

/// The tap that lies `distance` pixels into a window, or -1.
template <int kTaps, int kDilation>
FOVEAL_DEVICE constexpr int tap_at(int distance) {
  return distance >= 0 && distance % kDilation == 0 && distance / kDilation < kTaps ? distance / kDilation : -1;
}

/// The weights are float32 [1 + taps, channels], the bias first.
template <class P, class Body, class Pointers>
FOVEAL_DEVICE void window(const Launch& launch, const Pointers& tensors) {
  using Input = typename P::Input;
  using Index = typename P::Index;
  constexpr int kWidth = Body::kWidth;
  using Floats = Vector<float, kWidth>;
  constexpr int kVectors = P::kChannels / kWidth;
  constexpr int kRuns = ceil_div(P::kOutWidth, P::kColumns);
  constexpr int kBands = ceil_div(P::kOutHeight, P::kRows);
  constexpr int kOutputs = P::kRows * P::kColumns;
  constexpr bool kHasWeights = P::kKind == WindowKind::depthwise;
  // Along an axis with several outputs, all is unrolled. With one, a long window is a loop over its taps.
  constexpr int kStepY = P::kRows == 1 ? P::kDilationY : 1;
  constexpr int kStepX = P::kColumns == 1 ? P::kDilationX : 1;
  constexpr int kSpanY = (P::kRows - 1) * P::kStrideY + (P::kTapsY - 1) * P::kDilationY + 1;
  constexpr int kSpanX = (P::kColumns - 1) * P::kStrideX + (P::kTapsX - 1) * P::kDilationX + 1;

  Step step(launch);
  const Index thread =
      static_cast<Index>(step.part_for(blockIdx.x, gridDim.x)) * P::kThreads + static_cast<Index>(threadIdx.x);
  const int vector = thread % kVectors;
  const int x = thread / kVectors % kRuns * P::kColumns;
  const int y = thread / kVectors / kRuns % kBands * P::kRows;
  const int image = thread / kVectors / kRuns / kBands;
  const int top = y * P::kStrideY - P::kPadTop;
  const int left = x * P::kStrideX - P::kPadLeft;
  const float* weights = static_cast<const float*>(launch.weights) + vector * kWidth;
  const auto weights_of = [&](int tap) {
    return kHasWeights ? load_vector<kWidth>(weights + (1 + tap) * P::kChannels) : Floats{};
  };

  Vector<typename P::Sum, kWidth> sums[kOutputs];
#pragma unroll
  for (auto& sum : sums) {
    if constexpr (kHasWeights) {
      sum = load_vector<kWidth>(weights);
    } else {
      sum = neutral<P::kKind, typename P::Sum, kWidth>();
    }
  }
  Floats held[P::kHoldsWeights ? P::kTapsY * P::kTapsX : 1];
  if constexpr (P::kHoldsWeights) {
#pragma unroll
    for (int tap = 0; tap < P::kTapsY * P::kTapsX; ++tap) held[tap] = weights_of(tap);
  }
  step.begin();

  if (image < P::kImages) {
    const Input* corner = tensors.template get<Input>(P::kInputSlot) +
                          (1LL * image * P::kImageStride + 1LL * top * P::kRowStride + 1LL * left * P::kPixelStride +
                           1LL * vector * kWidth * P::kChannelStride);
#pragma unroll P::kUnrollY
    for (int down = 0; down < kSpanY; down += kStepY) {
#pragma unroll P::kUnrollX
      for (int across = 0; across < kSpanX; across += kStepX) {
        // The load alone is conditional, so it needs no branch, and all loads are in flight at once.
        auto pixel = neutral<P::kKind, Input, kWidth>();
        if (inside(top + down, P::kHeight) && inside(left + across, P::kWidth)) {
          pixel = load_vector<kWidth>(corner + (1LL * down * P::kRowStride + 1LL * across * P::kPixelStride));
        }
#pragma unroll
        for (int i = 0; i < kOutputs; ++i) {
          const int dy =
              P::kRows == 1 ? down / kStepY : tap_at<P::kTapsY, P::kDilationY>(down - i / P::kColumns * P::kStrideY);
          const int dx = P::kColumns == 1 ? across / kStepX
                                          : tap_at<P::kTapsX, P::kDilationX>(across - i % P::kColumns * P::kStrideX);
          if (dy < 0 || dx < 0) continue;
          const int tap = dy * P::kTapsX + dx;
          gather<P::kKind>(sums[i], pixel, P::kHoldsWeights ? held[tap] : weights_of(tap));
        }
      }
    }
    step.work_done();

#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      const int at[] = {image, y + i / P::kColumns, x + i % P::kColumns, 0, vector};
      if (P::kOutHeight % P::kRows != 0 && at[1] >= P::kOutHeight) continue;
      if (P::kOutWidth % P::kColumns != 0 && at[2] >= P::kOutWidth) continue;
      float results[kWidth];
#pragma unroll
      for (int e = 0; e < kWidth; ++e) {
        results[e] = sums[i][e];
        if constexpr (P::kKind != WindowKind::max && !kHasWeights) results[e] /= window_divisor<P>(at[1], at[2]);
      }
      finish<Body>(step, tensors, at, Body::fetch(tensors, at), results);
    }
  }
  step.end();
}

}  // namespace foveal::kernels
