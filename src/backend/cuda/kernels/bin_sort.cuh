// Sorts many keys in linear time, where their scores spread between a threshold and 1. It deals them into a bin for
// each thread, evenly by the score's logarithm, and then ranks each among those of its bin.
#pragma once

#include "backend/cuda/kernels/sort.cuh"

namespace foveal::kernels {

struct ScoreBins {
  int ends[kNmsThreads];
  int warp_totals[kNmsThreads / 32];
  int crowded;
};

/// As `sort_keys`, which it leaves a few keys to, and scores that are much alike. `spare` has room for `count`.
FOVEAL_DEVICE void sort_by_bins(Key* keys, int count, float threshold, Key* spare, ScoreBins& bins) {
  constexpr int kFullBin = 512;
  if (count <= kFewKeys / 2) return sort_keys(keys, count);
  const auto below_one = [](Key key) {
    const auto one = static_cast<unsigned>(key_of(1.0F, 0) >> 32);
    return static_cast<float>(one - least(static_cast<unsigned>(key >> 32), one));
  };
  const float scale = kNmsThreads / below_one(key_of(least(greatest(threshold, 1e-5F), 0.99F), 0));
  const auto bin_of = [&](Key key) { return least(static_cast<int>(below_one(key) * scale), kNmsThreads - 1); };

  const int thread = threadIdx.x;
  bins.ends[thread] = 0;
  if (thread == 0) bins.crowded = 0;
  __syncthreads();
  for (int i = thread; i < count; i += kNmsThreads) atomicAdd(&bins.ends[bin_of(keys[i])], 1);
  __syncthreads();
  const int own = bins.ends[thread];
  const WarpSum in_warp = sum_in_warp(own);
  if (thread % 32 == 0) bins.warp_totals[thread / 32] = in_warp.total;
  if (own > kFullBin) atomicAdd(&bins.crowded, 1);
  __syncthreads();
  if (bins.crowded != 0) return sort_keys(keys, count);

  // Each bin's end starts at its beginning, and moves as the bin fills.
  bins.ends[thread] = in_warp.before + sum_in_warp(thread % 32 < thread / 32 ? bins.warp_totals[thread % 32] : 0).total;
  __syncthreads();
  for (int i = thread; i < count; i += kNmsThreads) {
    const Key key = keys[i];
    spare[atomicAdd(&bins.ends[bin_of(key)], 1)] = key;
  }
  __syncthreads();
  for (int i = thread; i < count; i += kNmsThreads) {
    const Key key = spare[i];
    const int bin = bin_of(key);
    const int first = bin == 0 ? 0 : bins.ends[bin - 1];
    const int end = bins.ends[bin];
    int rank = first;
#pragma unroll 4
    for (int other = first; other < end; ++other) rank += spare[other] > key ? 1 : 0;
    keys[rank] = key;
  }
  __syncthreads();
}

}  // namespace foveal::kernels
