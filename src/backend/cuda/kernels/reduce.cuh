// Reduce: a block takes kOutputs vectors of results, and kLanes threads share the terms of each. Whichever of the two
// is contiguous in memory varies fastest among the threads. The lanes' parts meet in shared memory, in a fixed order.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

enum class Reducer { sum, max, min, arg_max };

template <Reducer kReducer, class T>
struct Partial {
  T value;
  int position;  // of an arg_max

  static FOVEAL_DEVICE Partial empty() {
    if constexpr (kReducer == Reducer::sum) {
      return {0, 0};
    } else if constexpr (kSame<T, float>) {
      const float infinity = __int_as_float(0x7f800000);
      return {kReducer == Reducer::min ? infinity : -infinity, 0x7fffffff};
    } else {
      constexpr long long kLargest = 0x7fffffffffffffffLL;
      return {kReducer == Reducer::min ? kLargest : -kLargest - 1, 0};
    }
  }

  FOVEAL_DEVICE void add(const Partial& other) {
    if constexpr (kReducer == Reducer::arg_max) {
      const bool ties = !portable::beats(value, other.value) && other.position < position;
      if (portable::beats(other.value, value) || ties) *this = other;
    } else if constexpr (kReducer == Reducer::sum) {
      value += other.value;
    } else if constexpr (kSame<T, float>) {
      value = kReducer == Reducer::max ? portable::maximum(value, other.value) : portable::minimum(value, other.value);
    } else {
      value = kReducer == Reducer::max ? greatest(value, other.value) : least(value, other.value);
    }
  }
};

/// The loop variables are the vector's number and the term's. An arg_max stores its position through Body and its
/// maximum through `Term::Maximum`.
template <class P, class Term, class Body, class Pointers>
FOVEAL_DEVICE void reduce(const Launch& launch, const Pointers& tensors) {
  using Index = typename P::Index;
  using Part = Partial<P::kReducer, typename Term::Value>;
  constexpr int kWidth = Term::kWidth;
  constexpr int kLaneStride = P::kLanesAreInner ? 1 : P::kOutputs;
  Step step(launch);
  const int lane = threadIdx.x / kLaneStride % P::kLanes;
  const int output = P::kLanesAreInner ? threadIdx.x / P::kLanes : threadIdx.x % P::kOutputs;
  Index at[] = {static_cast<Index>(blockIdx.x) * P::kOutputs + output, lane};
  const bool exists = at[0] < P::kVectors;
  Part own[kWidth];
#pragma unroll
  for (Part& part : own) part = Part::empty();
  const auto add_round = [&](Index round) {
    at[1] = round * P::kLanes + lane;
    const auto operands = Term::fetch(tensors, at);
#pragma unroll
    for (int e = 0; e < kWidth; ++e) own[e].add({Term::value(tensors, at, e, operands, 0.0F), static_cast<int>(at[1])});
  };
  step.begin();
  if (exists) {
    // Whole rounds have no branch, so their loads are in flight together.
#pragma unroll P::kUnroll
    for (Index round = 0; round < P::kTerms / P::kLanes; ++round) add_round(round);
    if (lane < P::kTerms % P::kLanes) add_round(P::kTerms / P::kLanes);
  }
  step.work_done();

  if constexpr (P::kLanes > 1) {
    __shared__ Part parts[kWidth][P::kLanes * P::kOutputs];
#pragma unroll
    for (int e = 0; e < kWidth; ++e) parts[e][threadIdx.x] = own[e];
#pragma unroll
    for (int distance = P::kLanes / 2; distance > 0; distance /= 2) {
      __syncthreads();
      if (lane >= distance) continue;
#pragma unroll
      for (int e = 0; e < kWidth; ++e) {
        own[e].add(parts[e][threadIdx.x + distance * kLaneStride]);
        parts[e][threadIdx.x] = own[e];
      }
    }
  }

  if (exists && lane == 0) {
    typename Term::Value values[kWidth];
    int positions[kWidth];
#pragma unroll
    for (int e = 0; e < kWidth; ++e) {
      values[e] = own[e].value;
      positions[e] = own[e].position;
    }
    if constexpr (P::kReducer == Reducer::arg_max) {
      finish<Body>(step, tensors, at, Body::fetch(tensors, at), positions);
      finish<typename Term::Maximum>(step, tensors, at, {}, values);
    } else {
      finish<Body>(step, tensors, at, Body::fetch(tensors, at), values);
    }
  }
  step.end();
}

}  // namespace foveal::kernels
