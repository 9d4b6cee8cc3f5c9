// Every instruction that the kernels name. tests/simulator has a twin of this file in plain C++.
//
// FOVEAL_ARCH is the architecture whose instructions may be used. It is __CUDA_ARCH__ / 10, unless the plan is
// restricted to an older one.
#pragma once

#define FOVEAL_DEVICE __device__ __forceinline__

#if __CUDA_ARCH__ >= 700
#define FOVEAL_ARGUMENT const __grid_constant__
#else
#define FOVEAL_ARGUMENT const
#endif

namespace foveal::ptx {

FOVEAL_DEVICE float half_to_float(unsigned short bits) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
  return result;
}

FOVEAL_DEVICE unsigned pack_halves(float low, float high) {
  unsigned pair;
#if FOVEAL_ARCH >= 80
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
  asm("{.reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
      : "=r"(pair)
      : "f"(low), "f"(high));
#endif
  return pair;
}

/// The low (0) or high (1) half of a pair.
FOVEAL_DEVICE unsigned short half_of(unsigned pair, int which) {
  unsigned short low;
  unsigned short high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(pair));
  return which == 0 ? low : high;
}

/// a * b + c, on pairs of halves.
FOVEAL_DEVICE unsigned fma_halves(unsigned a, unsigned b, unsigned c) {
  asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return c;
}

/// Since Turing.
FOVEAL_DEVICE float approximate_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

FOVEAL_DEVICE float approximate_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/// The value of the lane whose number differs from this one's by the bits of `distance`. All 32 must call it.
FOVEAL_DEVICE float swap_in_warp(float value, int distance) { return __shfl_xor_sync(~0U, value, distance); }

/// Shows the compiler that all 32 lanes have the same value, which it can then keep in one register.
FOVEAL_DEVICE int same_in_warp(int value) { return __shfl_sync(~0U, value, 0); }

/// A bit for each lane that agrees. All 32 must call it.
FOVEAL_DEVICE unsigned vote_in_warp(bool agrees) { return __ballot_sync(~0U, agrees); }

FOVEAL_DEVICE unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Makes the compiler compute `value` by this point. It would otherwise put that off until after the wait for the
/// kernel before, where every instruction adds to the network's latency.
FOVEAL_DEVICE void settle(int& value) { asm volatile("" : "+r"(value)); }
FOVEAL_DEVICE void settle(unsigned& value) { asm volatile("" : "+r"(value)); }
FOVEAL_DEVICE void settle(float& value) { asm volatile("" : "+f"(value)); }
template <class T>
FOVEAL_DEVICE void settle(T*& pointer) {
  asm volatile("" : "+l"(pointer));
}

// Programmatic dependent launch. Before Hopper a kernel starts only when the one before has ended.
#if FOVEAL_ARCH >= 90
FOVEAL_DEVICE void wait_for_previous() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
FOVEAL_DEVICE void launch_next() { asm volatile("griddepcontrol.launch_dependents;"); }
#else
FOVEAL_DEVICE void wait_for_previous() {}
FOVEAL_DEVICE void launch_next() {}
#endif

FOVEAL_DEVICE char* dynamic_shared() {
  extern __shared__ __align__(128) char shared[];
  return shared;
}

FOVEAL_DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Lanes 0 to 15 give the addresses of 16 rows of 8 halves, and lanes 16 to 31 those of the rows' next 8.
FOVEAL_DEVICE void load_matrices(unsigned (&fragment)[4], unsigned row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(row_address));
}

/// The same, with each 8x8 transposed.
FOVEAL_DEVICE void load_turned_matrices(unsigned (&fragment)[4], unsigned row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(row_address));
}

/// sums (16x8) += a (16x8) * b (8x8). A lane holds columns 2 * (lane % 4) and the next, of rows lane / 4 and 8 more.
FOVEAL_DEVICE void multiply_8_deep(float (&sums)[4], unsigned a0, unsigned a1, unsigned b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a0), "r"(a1), "r"(b));
}

// These exist since Ampere.

/// On pairs of halves. It passes NaN on.
FOVEAL_DEVICE unsigned max_halves(unsigned a, unsigned b) {
  asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

FOVEAL_DEVICE void multiply_16_deep(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

FOVEAL_DEVICE void start_copy(char* to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(bytes));
}

FOVEAL_DEVICE void commit_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kPending>
FOVEAL_DEVICE void wait_group() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

/// Waits for `threads` threads of the block, in whole warps. Barrier 0 is that of __syncthreads.
FOVEAL_DEVICE void meet_at_barrier(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

// The rest exists on Hopper alone. A group is four neighbouring warps, whose products run in the background.

/// sums (16 x 8 kFragments, in each warp) += a (16x16, each warp's own) * b. Registers are as in `multiply_16_deep`.
/// b lies in shared memory as [fragment, half of the depth, 8 columns, 8 deep].
template <int kFragments>
FOVEAL_DEVICE void multiply_in_group(float (*sums)[4], const unsigned (&a)[4], unsigned b_address) {
  // In units of 16 bytes: the address, the distance between the halves of the depth, and that between fragments.
  const unsigned long long matrix = 16ULL << 32 | ((8U << 16) + (b_address >> 4));
#define FOVEAL_SUMS(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
  if constexpr (kFragments == 2) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9, %10, %11}, %12, 1, 1, 1, 0;"
        : FOVEAL_SUMS(0), FOVEAL_SUMS(1)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(matrix));
  } else if constexpr (kFragments == 4) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19}, %20, "
        "1, 1, 1, 0;"
        : FOVEAL_SUMS(0), FOVEAL_SUMS(1), FOVEAL_SUMS(2), FOVEAL_SUMS(3)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(matrix));
  } else if constexpr (kFragments == 8) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21,"
        " %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
        : FOVEAL_SUMS(0), FOVEAL_SUMS(1), FOVEAL_SUMS(2), FOVEAL_SUMS(3), FOVEAL_SUMS(4), FOVEAL_SUMS(5),
          FOVEAL_SUMS(6), FOVEAL_SUMS(7)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(matrix));
  } else {
    static_assert(kFragments == 16);
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21,"
        " %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42,"
        " %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63},"
        " {%64, %65, %66, %67}, %68, 1, 1, 1, 0;"
        : FOVEAL_SUMS(0), FOVEAL_SUMS(1), FOVEAL_SUMS(2), FOVEAL_SUMS(3), FOVEAL_SUMS(4), FOVEAL_SUMS(5),
          FOVEAL_SUMS(6), FOVEAL_SUMS(7), FOVEAL_SUMS(8), FOVEAL_SUMS(9), FOVEAL_SUMS(10), FOVEAL_SUMS(11),
          FOVEAL_SUMS(12), FOVEAL_SUMS(13), FOVEAL_SUMS(14), FOVEAL_SUMS(15)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(matrix));
  }
#undef FOVEAL_SUMS
}

/// Stands between a write to a register and the products that read it.
FOVEAL_DEVICE void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FOVEAL_DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kPending>
FOVEAL_DEVICE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

/// A barrier in shared memory, each of whose phases ends when one bulk copy has arrived.
FOVEAL_DEVICE void make_barrier(char* barrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(barrier)) : "memory");
}

/// Shows the copy engine the barriers that this thread has made.
FOVEAL_DEVICE void publish_barriers() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Both addresses and the size are multiples of 16.
FOVEAL_DEVICE void start_bulk_copy(char* to, const void* from, int bytes, char* barrier) {
  asm volatile(
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;"
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
      :
      : "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(barrier))
      : "memory");
}

/// Returns when the barrier's even (0) or odd (1) phase has ended.
FOVEAL_DEVICE void wait_for_phase(char* barrier, unsigned parity) {
  asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again;}"
               :
               : "r"(shared_address(barrier)), "r"(parity)
               : "memory");
}

}  // namespace foveal::ptx
