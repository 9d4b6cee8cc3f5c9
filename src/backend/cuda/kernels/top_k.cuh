// TopK: a block for each row. It finds the least key that belongs to the result a byte at a time, from a histogram of
// the keys that share the bytes before. The keys from there up are then collected and sorted.
//
// A long row is screened first. The threshold among the threads' best scores is a bound for the row's, and that search
// costs a thread one key. Usually few scores too many reach it, and sorting does the rest.
#pragma once

#include "backend/cuda/kernels/sort.cuh"

namespace foveal::kernels {

/// No key below `least` is wanted, and `wanted` more are among those that share its bytes so far.
struct Threshold {
  Key least;
  int wanted;
  int unwanted;  ///< the others among those
};

constexpr int kBins = 256;

/// One warp finds the bin that the threshold lies in, and with it the byte at `shift`.
FOVEAL_DEVICE void narrow(Threshold& threshold, const Threshold& known, const int (&bins)[kBins], int shift) {
  constexpr int kOwn = kBins / 32;
  const int first = threadIdx.x * kOwn;
  int total = 0;
#pragma unroll
  for (int i = 0; i < kOwn; ++i) total += bins[first + i];
  const WarpSum sum = sum_in_warp(total);
  int wanted = known.wanted - (sum.total - sum.before - total);
#pragma unroll
  for (int bin = first + kOwn - 1; bin >= first; --bin) {
    if (wanted > 0 && wanted <= bins[bin]) {
      threshold = {known.least | static_cast<Key>(bin) << shift, wanted, bins[bin] - wanted};
    }
    wanted -= bins[bin];
  }
}

/// A key that the best `count` of the block's `total` keys reach, and at most `spare` others.
template <class ForEachKey>
FOVEAL_DEVICE Key search(const ForEachKey& for_each_key, int count, int total, int spare) {
  __shared__ int bins[kBins];
  __shared__ Threshold threshold;
  const int thread = threadIdx.x;
  Threshold known = {0, count, total - count};
  // Keys differ, so the last byte ends the search at the latest.
  for (int shift = 56; known.unwanted > spare; shift -= 8) {
    if (thread < kBins) bins[thread] = 0;
    __syncthreads();
    for_each_key([&](Key key) {
      if ((key ^ known.least) >> shift < kBins) atomicAdd(&bins[key >> shift & (kBins - 1)], 1);
    });
    __syncthreads();
    if (thread < 32) narrow(threshold, known, bins, shift);
    __syncthreads();
    known = threshold;
  }
  return known.least;
}

template <class P>
class TopRow {
 public:
  static constexpr int kRounds = ceil_div(P::kLength, P::kThreads);

  FOVEAL_DEVICE TopRow(const float* scores, Key* keys, int& found) : scores_(scores), keys_(keys), found_(found) {}

  /// Collects the best and some more. Returns how many, which may be more than there was room for.
  FOVEAL_DEVICE int screen() const {
    constexpr int kSpare = 16;                 // costs the sorting less than another byte of the search
    constexpr bool kHoldsRow = kRounds <= 32;  // in registers
    constexpr int kUnroll = kHoldsRow ? kRounds : 8;
    float held[kHoldsRow ? kRounds : 1];
    float best = -infinity();
#pragma unroll kUnroll
    for (int round = 0; round < kRounds; ++round) {
      const float score = held[kHoldsRow ? round : 0] = score_in(round);
      if (exists_in(round)) best = fmaxf(best, score);
    }
    const Key own = key_of(best, threadIdx.x);
    const float bound = score_in_key(search([&](const auto& visit) { visit(own); }, P::kCount, P::kThreads, kSpare));
#pragma unroll kUnroll
    for (int round = 0; round < kRounds; ++round) {
      const float score = kHoldsRow ? held[round] : score_in(round);
      // The first bytes of a very low key make a NaN, which lets all pass.
      if (!(score < bound) && exists_in(round)) keep(key_of(score, position_in(round)), kFewKeys);
    }
    __syncthreads();
    return found_;
  }

  /// Collects exactly the best.
  FOVEAL_DEVICE void select() const {
    const auto for_each_key = [&](const auto& visit) {
#pragma unroll 4
      for (int round = 0; round < kRounds; ++round) {
        const Key key = key_of(score_in(round), position_in(round));
        if (exists_in(round)) visit(key);
      }
    };
    const Key least_wanted = search(for_each_key, P::kCount, P::kLength, 0);
    if (threadIdx.x == 0) found_ = 0;
    __syncthreads();
    for_each_key([&](Key key) {
      if (key >= least_wanted) keep(key, P::kCount);
    });
    __syncthreads();
  }

 private:
  static FOVEAL_DEVICE float infinity() { return __int_as_float(0x7f800000); }
  /// Each round is turned, or the scores of one class of 80 would fall to a sixteenth of the threads.
  static FOVEAL_DEVICE int position_in(int round) { return round * P::kThreads + (threadIdx.x + round) % P::kThreads; }
  static FOVEAL_DEVICE bool exists_in(int round) { return round + 1 < kRounds || position_in(round) < P::kLength; }
  FOVEAL_DEVICE float score_in(int round) const {
    return exists_in(round) ? fminf(scores_[position_in(round)], infinity()) : 0;
  }
  FOVEAL_DEVICE void keep(Key key, int room) const {
    const int place = atomicAdd(&found_, 1);
    if (place < room) keys_[place] = key;
  }

  const float* scores_;
  Key* keys_;
  int& found_;
};

template <class P, class Pointers>
FOVEAL_DEVICE void top_k(const Launch& launch, const Pointers& tensors) {
  constexpr bool kScreens = TopRow<P>::kRounds > 2 && P::kCount <= kFewKeys * 3 / 4;
  __shared__ Key near_keys[kScreens ? kFewKeys : (P::kScratchKeys == 0 ? P::kSortedKeys : 1)];
  __shared__ int found;

  Step step(launch);
  const int thread = threadIdx.x;
  Key* keys = P::kScratchKeys == 0 ? near_keys : static_cast<Key*>(launch.scratch) + 1LL * blockIdx.x * P::kScratchKeys;
  const TopRow<P> row(tensors.template get<float>(P::kInputSlot) + 1LL * blockIdx.x * P::kLength, keys, found);
  if (thread == 0) found = 0;
  step.begin();
  step.work_done();
  int count = kScreens ? row.screen() : P::kCount;
  if (!kScreens || count > kFewKeys) {
    row.select();
    count = P::kCount;
  }
  sort_keys(keys, count);
  int* positions = tensors.template get<int>(P::kOutputSlot) + blockIdx.x * static_cast<long long>(P::kCount);
  for (int i = thread; i < P::kCount; i += P::kThreads)
    positions[i] = static_cast<int>(~static_cast<unsigned>(keys[i]));
  step.end();
}

}  // namespace foveal::kernels
