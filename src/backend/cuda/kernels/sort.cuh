// Sorting within a block of kNmsThreads, by keys that order by score and then by position.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

using Key = unsigned long long;

/// So many are sorted quickly.
constexpr int kFewKeys = 512;

FOVEAL_DEVICE Key key_of(float score, int anchor) {
  const unsigned bits = __float_as_uint(score + 0.0F);  // the sum turns -0 into 0
  const unsigned ordered = (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
  return static_cast<Key>(ordered) << 32 | ~static_cast<unsigned>(anchor);
}

FOVEAL_DEVICE float score_in_key(Key key) {
  const auto ordered = static_cast<unsigned>(key >> 32);
  return __uint_as_float((ordered >> 31) != 0 ? ordered & 0x7fffffffU : ~ordered);
}

struct WarpSum {
  int before;  // of the lower lanes
  int total;
};

FOVEAL_DEVICE WarpSum sum_in_warp(int value) {
  WarpSum sum = {0, value};
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const int other = static_cast<int>(__float_as_uint(ptx::swap_in_warp(__int_as_float(sum.total), distance)));
    if ((threadIdx.x & distance) != 0) sum.before += other;
    sum.total += other;
  }
  return sum;
}

/// Best first. `keys` has room for the next power of two.
FOVEAL_DEVICE void sort_keys(Key* keys, int count) {
  const int thread = threadIdx.x;
  if (count <= kFewKeys) {
    // Counting the better keys takes two barriers, where a sorting network takes dozens.
    const Key own = thread < count ? keys[thread] : 0;
    int rank = 0;
    if (thread < count) {
#pragma unroll 8
      for (int i = 0; i < count; ++i) rank += keys[i] > own ? 1 : 0;
    }
    __syncthreads();
    if (thread < count) keys[rank] = own;
    __syncthreads();
    return;
  }
  const int size = 1 << (32 - __clz(count - 1));
  for (int i = count + thread; i < size; i += kNmsThreads) keys[i] = 0;
  __syncthreads();
  for (int run = 2; run <= size; run *= 2) {
    for (int distance = run / 2; distance > 0; distance /= 2) {
      for (int pair = thread; pair < size / 2; pair += kNmsThreads) {
        const int low = 2 * pair - (pair & (distance - 1));
        const Key a = keys[low];
        const Key b = keys[low + distance];
        if ((a < b) == ((low & run) == 0)) {
          keys[low] = b;
          keys[low + distance] = a;
        }
      }
      __syncthreads();
    }
  }
}

}  // namespace foveal::kernels
