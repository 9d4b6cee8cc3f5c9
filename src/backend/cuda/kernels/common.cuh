// What all kernels share: FP16 values, vectors, the launch protocol, and the storing of results.
#pragma once

#include "backend/cuda/kernels/launch.h"
#include "backend/cuda/kernels/ptx.cuh"

namespace foveal::kernels {

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
FOVEAL_DEVICE constexpr T least(T a, T b) {
  return a < b ? a : b;
}
template <class T>
FOVEAL_DEVICE constexpr T greatest(T a, T b) {
  return a > b ? a : b;
}
FOVEAL_DEVICE constexpr int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }
/// Whether 0 <= `position` < `size`.
FOVEAL_DEVICE bool inside(int position, int size) {
  return static_cast<unsigned>(position) < static_cast<unsigned>(size);
}

/// cuda_fp16.h would need a toolkit and triple the time to compile.
struct Half {
  unsigned short bits;
};

FOVEAL_DEVICE float widen(Half value) { return ptx::half_to_float(value.bits); }
template <class T>
FOVEAL_DEVICE T widen(T value) {
  return value;
}

/// N neighbouring elements that move in as few instructions as possible. N is a power of two.
template <class T, int N, bool kPaired = kSame<T, Half> && (N > 1)>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
  T items[N];
  FOVEAL_DEVICE auto operator[](int i) const { return widen(items[i]); }
};

template <int N>
struct alignas(2 * N < 16 ? 2 * N : 16) Vector<Half, N, true> {
  unsigned pairs[N / 2];
  FOVEAL_DEVICE float operator[](int i) const { return ptx::half_to_float(ptx::half_of(pairs[i / 2], i % 2)); }
};

template <int N, class T>
FOVEAL_DEVICE Vector<T, N> load_vector(const T* address) {
  return *reinterpret_cast<const Vector<T, N>*>(address);
}

/// The first elements of the tensors that a step uses. They are never `restrict`: a load that the compiler took for
/// read-only could move ahead of the wait for the kernel that writes it.
template <int N>
struct Tensors {
  void* pointers[N];

  template <class T>
  FOVEAL_DEVICE T* get(int slot) const {
    return static_cast<T*>(pointers[slot]);
  }
};

/// One thread's part in the launch protocol. Between construction and `begin` a kernel may touch only its weights.
class Step {
 public:
  FOVEAL_DEVICE explicit Step(const Launch& launch) : launch_(launch) {
    if (launch.trigger == Trigger::at_entry) ptx::launch_next();
    if (launch.entered != nullptr && blockIdx.x == 0 && threadIdx.x == 0) *launch.entered = ptx::nanoseconds();
  }

  /// Which of `count` parts of the work takes this turn.
  FOVEAL_DEVICE unsigned part_for(unsigned turn, unsigned count) const {
    return launch_.backwards != 0 ? count - 1 - turn : turn;
  }

  FOVEAL_DEVICE void begin() const {
    ptx::wait_for_previous();
    if (launch_.trigger == Trigger::after_wait) ptx::launch_next();
  }

  /// Only the storing of results is left.
  FOVEAL_DEVICE void work_done() const {
    if (launch_.trigger == Trigger::after_work) ptx::launch_next();
  }

  /// Thread 0 of each block must get here.
  FOVEAL_DEVICE void end() const {
    if ((probe_ & 0x7fff7fffU) != 0) report(Fault::half_overflow);
    if (threadIdx.x != 0 || launch_.trace == nullptr) return;
    atomicMax(launch_.trace + blockIdx.x % kTraceWords, ptx::nanoseconds());
  }

  FOVEAL_DEVICE void report(Fault fault) const { *launch_.status = fault; }

  /// Rounds two values to FP16, and has `end` report if either is then infinite or NaN: only those, times 0, are not 0.
  FOVEAL_DEVICE unsigned pack_finite(float low, float high) {
    const unsigned pair = ptx::pack_halves(low, high);
    probe_ = ptx::fma_halves(pair, 0, probe_);
    return pair;
  }

 private:
  const Launch& launch_;
  unsigned probe_ = 0;
};

/// x * sigmoid(x), for results that are rounded to FP16 anyway: one special-function instruction in place of two.
FOVEAL_DEVICE float coarse_silu(float x) {
#if FOVEAL_ARCH >= 75
  return fmaf(0.5F * x, ptx::approximate_tanh(0.5F * x), 0.5F * x);
#else
  return x * portable::sigmoid(x);
#endif
}

template <class Body>
FOVEAL_DEVICE unsigned pack_result(Step& step, float low, float high) {
  if constexpr (Body::kAllowsInfinity) {
    constexpr float kRoundsToInfinity = 65520.0F;
    const auto overflows = [](float value) { return fabsf(value) >= kRoundsToInfinity && portable::is_finite(value); };
    if (overflows(low) || overflows(high)) step.report(Fault::half_overflow);
    return ptx::pack_halves(low, high);
  } else {
    return step.pack_finite(low, high);
  }
}

/// Applies a generated Body to a vector of results and stores it. `at` holds the Body's loop variables, and only the
/// first `count` elements exist.
///
/// A Body has: kWidth, the vector's length; Output, the stored type; Operands and `fetch`, for the loads that move as
/// whole vectors, which a kernel may issue long before it needs them; `value` and `address` for one element.
template <class Body, class Pointers, class Index, class Result>
FOVEAL_DEVICE void finish(Step& step, const Pointers& tensors, const Index* at, const typename Body::Operands& operands,
                          const Result* results, int count = Body::kWidth) {
  using Output = typename Body::Output;
  constexpr int kWidth = Body::kWidth;
  typename Body::Value values[kWidth + 1] = {};
  bool has_nan = false;
#pragma unroll
  for (int e = 0; e < kWidth; ++e) {
    if (e < count) values[e] = Body::value(tensors, at, e, operands, results[e]);
    if constexpr (Body::kRefusesNan) has_nan |= portable::is_nan(values[e]);
  }
  if (has_nan) step.report(Fault::not_a_number);

  Vector<Output, kWidth> vector;
  Output scalars[kWidth + 1];
  if constexpr (kSame<Output, Half>) {
#pragma unroll
    for (int e = 0; e < kWidth; e += 2) {
      const unsigned pair = pack_result<Body>(step, values[e], values[e + 1]);
      scalars[e].bits = ptx::half_of(pair, 0);
      scalars[e + 1].bits = ptx::half_of(pair, 1);
      if constexpr (kWidth > 1) vector.pairs[e / 2] = pair;
    }
  } else {
#pragma unroll
    for (int e = 0; e < kWidth; ++e) vector.items[e] = scalars[e] = static_cast<Output>(values[e]);
  }

  Output* output = tensors.template get<Output>(Body::kOutputSlot);
  if (Body::kStoresVectors && kWidth > 1 && count >= kWidth) {
    *reinterpret_cast<Vector<Output, kWidth>*>(output + Body::address(at, 0)) = vector;
  } else {
#pragma unroll
    for (int e = 0; e < kWidth; ++e) {
      if (e < count) output[Body::address(at, e)] = scalars[e];
    }
  }
}

}  // namespace foveal::kernels
