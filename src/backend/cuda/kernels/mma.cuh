// The PTX of the tensor-core tier. Turing lacks cp.async and the 16-deep product, and gets plain equivalents.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

/// Four registers: 16 bytes to copy, a 16x16 fragment of pixels, or two 16x8 fragments of weights.
struct alignas(16) Words {
  unsigned at[4];
};

FOVEAL_DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Starts copying the first `bytes` of 16, and fills the rest with zeros. Nothing is read where `bytes` is 0.
FOVEAL_DEVICE void copy_async(char* to, const void* from, int bytes = 16) {
#if FOVEAL_ARCH >= 80
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(bytes));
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
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Returns when all of the block's groups but the last kPending have arrived.
template <int kPending>
FOVEAL_DEVICE void await_copies() {
#if FOVEAL_ARCH >= 80
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
  __syncthreads();
}

/// Lanes 0 to 15 give the addresses of the 16 rows, and lanes 16 to 31 those of the rows' second 8 channels.
FOVEAL_DEVICE Words load_fragment(unsigned row_address) {
  Words fragment;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment.at[0]), "=r"(fragment.at[1]), "=r"(fragment.at[2]), "=r"(fragment.at[3])
               : "r"(row_address));
  return fragment;
}

/// sums (16x8) += a (16x16) * b (16x8). A lane holds columns 2 * (lane % 4) and the next, of rows lane / 4 and 8 more.
FOVEAL_DEVICE void multiply_add(float (&sums)[4], const Words& a, unsigned b0, unsigned b1) {
#if FOVEAL_ARCH >= 80
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.at[2 * half]), "r"(a.at[2 * half + 1]), "r"(half == 0 ? b0 : b1));
  }
#endif
}

}  // namespace foveal::kernels
