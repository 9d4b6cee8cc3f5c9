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

template <class P, class Pointers>
FOVEAL_DEVICE void top_k(const Launch& launch, const Pointers& tensors) {
  constexpr int kBins = 256;
  __shared__ Key near_keys[P::kScratchKeys == 0 ? P::kSortedKeys : 1];
  __shared__ int bins[kBins];
  __shared__ Threshold threshold;
  __shared__ int found;

  Step step(launch);
  const int thread = threadIdx.x;
  const float* row = tensors.template get<float>(P::kInputSlot) + blockIdx.x * static_cast<long long>(P::kLength);
  const auto for_each_key = [&](const auto& visit) {
#pragma unroll 4
    for (int i = thread; i < P::kLength; i += P::kThreads) visit(key_of(fminf(row[i], __int_as_float(0x7f800000)), i));
  };
  if (thread == 0) {
    threshold = {0, P::kCount, P::kCount == P::kLength};
    found = 0;
  }
  step.begin();
  step.work_done();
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
    if (thread < kBins) {
      int above = 0;
#pragma unroll 16
      for (int bin = 0; bin < kBins; ++bin) above += bin > thread ? bins[bin] : 0;
      const int wanted = known.wanted - above;
      if (wanted > 0 && wanted <= bins[thread]) {
        threshold = {known.least | static_cast<Key>(thread) << shift, wanted, wanted == bins[thread]};
      }
    }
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
