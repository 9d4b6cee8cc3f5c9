// TopK: a block for each row. It finds the least key that belongs to the result a byte at a time, from a histogram of
// the keys that share the bytes before. The keys from there up are then collected and sorted.
#pragma once

#include "backend/cuda/kernels/sort.cuh"

namespace foveal::kernels {

/// No key below `least` is wanted, and `wanted` more are among those that share its bytes so far.
struct Threshold {
  Key least;
  int wanted;
  bool is_exact;  ///< whether they all are
};

constexpr int kBins = 256;

/// One warp finds the bin that the threshold lies in, and with it the byte at `shift`.
FOVEAL_DEVICE void narrow(Threshold& threshold, const Threshold& known, const int (&bins)[kBins], int shift) {
  constexpr int kOwn = kBins / 32;
  const int first = threadIdx.x * kOwn;
  int total = 0;
#pragma unroll
  for (int i = 0; i < kOwn; ++i) total += bins[first + i];
  int wanted = known.wanted;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int other = static_cast<int>(__float_as_uint(ptx::swap_in_warp(__int_as_float(total), distance)));
    if ((threadIdx.x & distance) == 0) wanted -= other;
    total += other;
  }
#pragma unroll
  for (int bin = first + kOwn - 1; bin >= first; --bin) {
    if (wanted > 0 && wanted <= bins[bin]) {
      threshold = {known.least | static_cast<Key>(bin) << shift, wanted, wanted == bins[bin]};
    }
    wanted -= bins[bin];
  }
}

template <class P, class Pointers>
FOVEAL_DEVICE void top_k(const Launch& launch, const Pointers& tensors) {
  constexpr int kRounds = ceil_div(P::kLength, P::kThreads);
  constexpr bool kHoldsRow = kRounds <= 32;  // in registers
  constexpr int kUnroll = kHoldsRow ? kRounds : 8;
  __shared__ Key near_keys[P::kScratchKeys == 0 ? P::kSortedKeys : 1];
  __shared__ int bins[kBins];
  __shared__ Threshold threshold;
  __shared__ int found;

  Step step(launch);
  const int thread = threadIdx.x;
  const float* row = tensors.template get<float>(P::kInputSlot) + blockIdx.x * static_cast<long long>(P::kLength);
  const auto score_of = [&](int round) {
    return fminf(row[least(round * P::kThreads + thread, P::kLength - 1)], __int_as_float(0x7f800000));
  };
  float held[kHoldsRow ? kRounds : 1];
  const auto for_each_key = [&](const auto& visit) {
#pragma unroll kUnroll
    for (int round = 0; round < kRounds; ++round) {
      const int position = round * P::kThreads + thread;
      const Key key = key_of(kHoldsRow ? held[round] : score_of(round), position);
      if (position < P::kLength) visit(key);
    }
  };
  if (thread == 0) {
    threshold = {0, P::kCount, P::kCount == P::kLength};
    found = 0;
  }
  step.begin();
  step.work_done();
  if constexpr (kHoldsRow) {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) held[round] = score_of(round);
  }
  __syncthreads();

  // Keys differ, so the last byte ends the search at the latest.
  for (int shift = 56; !threshold.is_exact; shift -= 8) {
    const Threshold known = threshold;
    if (thread < kBins) bins[thread] = 0;
    __syncthreads();
    for_each_key([&](Key key) {
      if ((key ^ known.least) >> shift < kBins) atomicAdd(&bins[key >> shift & (kBins - 1)], 1);
    });
    __syncthreads();
    if (thread < 32) narrow(threshold, known, bins, shift);
    __syncthreads();
  }

  Key* keys = P::kScratchKeys == 0 ? near_keys : static_cast<Key*>(launch.scratch) + 1LL * blockIdx.x * P::kScratchKeys;
  const Key least_wanted = threshold.least;
  for_each_key([&](Key key) {
    if (key >= least_wanted) keys[atomicAdd(&found, 1)] = key;
  });
  __syncthreads();
  sort_keys(keys, P::kCount);
  int* positions = tensors.template get<int>(P::kOutputSlot) + blockIdx.x * static_cast<long long>(P::kCount);
  for (int i = thread; i < P::kCount; i += P::kThreads)
    positions[i] = static_cast<int>(~static_cast<unsigned>(keys[i]));
  step.end();
}

}  // namespace foveal::kernels
