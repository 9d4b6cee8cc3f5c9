// Copies and products of the tensor-core tier. Turing lacks cp.async and the 16-deep product, and gets plain
// equivalents.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

/// Four registers: 16 bytes to copy, a 16x16 fragment of pixels, or two 16x8 fragments of weights.
struct alignas(16) Words {
  unsigned at[4];
};

/// One lane's vector of a convolution's results.
struct Piece {
  int at[5];  // image, y, x, group, vector
  int count;  // of its elements that exist
};

/// Starts copying the first `bytes` of 16, and fills the rest with zeros. Nothing is read where `bytes` is 0.
FOVEAL_DEVICE void copy_async(char* to, const void* from, int bytes = 16) {
#if FOVEAL_ARCH >= 80
  ptx::start_copy(to, from, bytes);
#else
  Words words = {};
  if (bytes > 0) words = *static_cast<const Words*>(from);
#pragma unroll
  for (int i = 0; i < 4; ++i) words.at[i] &= bytes >= 4 * i + 4 ? ~0U : (bytes > 4 * i ? 0xffffU : 0U);
  *reinterpret_cast<Words*>(to) = words;
#endif
}

/// Closes a group of this thread's copies.
FOVEAL_DEVICE void commit_copies() {
#if FOVEAL_ARCH >= 80
  ptx::commit_group();
#endif
}

/// Returns when all of this thread's groups but the last kPending have arrived.
template <int kPending>
FOVEAL_DEVICE void await_own_copies() {
#if FOVEAL_ARCH >= 80
  ptx::wait_group<kPending>();
#endif
}

/// The same for all of the block's threads.
template <int kPending>
FOVEAL_DEVICE void await_copies() {
  await_own_copies<kPending>();
  __syncthreads();
}

/// sums (16x8) += a (16x16) * b (16x8)
FOVEAL_DEVICE void multiply_add(float (&sums)[4], const Words& a, unsigned b0, unsigned b1) {
#if FOVEAL_ARCH >= 80
  ptx::multiply_16_deep(sums, a.at, b0, b1);
#else
  ptx::multiply_8_deep(sums, a.at[0], a.at[1], b0);
  ptx::multiply_8_deep(sums, a.at[2], a.at[3], b1);
#endif
}

/// The bytes of a fragment of weights.
constexpr int kFragmentBytes = 256;

/// Starts a warp group's product with any even number of fragments of weights, in the widest instructions.
template <int kFragments>
FOVEAL_DEVICE void start_group_product(float (*sums)[4], const Words& a, unsigned b_address) {
  constexpr int kFirst = kFragments >= 16 ? 16 : (kFragments >= 8 ? 8 : (kFragments >= 4 ? 4 : 2));
  ptx::multiply_in_group<kFirst>(sums, a.at, b_address);
  if constexpr (kFragments > kFirst) {
    start_group_product<kFragments - kFirst>(sums + kFirst, a, b_address + kFirst * kFragmentBytes);
  }
}

}  // namespace foveal::kernels
