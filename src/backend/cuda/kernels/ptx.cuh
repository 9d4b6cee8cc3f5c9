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

FOVEAL_DEVICE unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Makes the compiler compute `value` by this point. It would otherwise put that off until after the wait for the
/// kernel before, where every instruction adds to the network's latency.
FOVEAL_DEVICE void settle(int& value) { asm volatile("" : "+r"(value)); }
FOVEAL_DEVICE void settle(unsigned& value) { asm volatile("" : "+r"(value)); }
template <class T>
FOVEAL_DEVICE void settle(T*& pointer) {
  asm volatile("" : "+l"(pointer));
}

// Programmatic dependent launch. Before Hopper a kernel starts only when the one before has ended.
#if FOVEAL_ARCH >= 90
FOVEAL_DEVICE void wait_for_previous() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
FOVEAL_DEVICE void launch_next() { asm volatile("griddepcontrol.launch_dependents;"); }
/// Makes visible to this thread what the kernel before has waited for.
FOVEAL_DEVICE void acquire() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
#else
FOVEAL_DEVICE void wait_for_previous() {}
FOVEAL_DEVICE void launch_next() {}
FOVEAL_DEVICE void acquire() {}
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

/// sums (16x8) += a (16x8) * b (8x8). A lane holds columns 2 * (lane % 4) and the next, of rows lane / 4 and 8 more.
FOVEAL_DEVICE void multiply_8_deep(float (&sums)[4], unsigned a0, unsigned a1, unsigned b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a0), "r"(a1), "r"(b));
}

// The rest exists since Ampere.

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

}  // namespace foveal::ptx
