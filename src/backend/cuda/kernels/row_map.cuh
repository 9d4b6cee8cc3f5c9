// RowMap: kLanes threads take a row, each a vector at a time. A statistic passes between them by shuffles, and between
// warps through shared memory. Later passes over the row find it in registers or in L1.
#pragma once

#include "backend/cuda/kernels/reduce.cuh"

namespace foveal::kernels {

/// `TermBody` is a Body that is never stored. Its loop variables are the row and the vector.
template <Reducer kKind, class TermBody>
struct Statistic {
  using Term = TermBody;
  using Part = Partial<kKind, float>;
};

template <class P, class Body, class Pointers, int kStatistics>
class Row {
 public:
  using Index = typename P::Index;
  using Meeting = float[kStatistics][P::kThreads / 32];

  FOVEAL_DEVICE Row(const Pointers& tensors, Meeting& meeting) : tensors_(tensors), meeting_(meeting) {
    if constexpr (kFetchesEarly) {
      for_each_vector([&](int round, const Index* at) { operands_[round] = Body::fetch(tensors_, at); });
    }
  }

  template <class S>
  FOVEAL_DEVICE void reduce(int number) {
    typename S::Part part = S::Part::empty();
    for_each_vector([&](int /*round*/, const Index* at) {
      const auto operands = S::Term::fetch(tensors_, at);
#pragma unroll
      for (int e = 0; e < Body::kWidth; ++e) part.add({S::Term::value(tensors_, at, e, operands, statistics_)});
    });
#pragma unroll
    for (int distance = least(P::kLanes, 32) / 2; distance > 0; distance /= 2) {
      part.add({ptx::swap_in_warp(part.value, distance)});
    }
    if constexpr (kWarps > 1) {
      if (threadIdx.x % 32 == 0) meeting_[number][threadIdx.x / 32] = part.value;
      __syncthreads();
      part = S::Part::empty();
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) part.add({meeting_[number][threadIdx.x / P::kLanes * kWarps + warp]});
    }
    statistics_[number] = part.value;
  }

  FOVEAL_DEVICE void store(Step& step) const {
    if (row() >= P::kRows) return;
    const float* results[Body::kWidth];
#pragma unroll
    for (int e = 0; e < Body::kWidth; ++e) results[e] = statistics_;
    for_each_vector([&](int round, const Index* at) {
      finish<Body>(step, tensors_, at, kFetchesEarly ? operands_[round] : Body::fetch(tensors_, at), results);
    });
  }

 private:
  static constexpr int kWarps = ceil_div(P::kLanes, 32);
  static constexpr int kRounds = ceil_div(P::kVectors, P::kLanes);
  static constexpr bool kFetchesEarly = kRounds <= P::kUnroll && sizeof(typename Body::Operands) * kRounds <= 256;

  static FOVEAL_DEVICE Index row() {
    return static_cast<Index>(blockIdx.x) * (P::kThreads / P::kLanes) + static_cast<Index>(threadIdx.x / P::kLanes);
  }

  /// Threads beyond the last row repeat it, since the shuffles and barriers need them all.
  template <class Visit>
  static FOVEAL_DEVICE void for_each_vector(const Visit& visit) {
#pragma unroll P::kUnroll
    for (int round = 0; round < kRounds; ++round) {
      const Index at[] = {least<Index>(row(), P::kRows - 1),
                          round * P::kLanes + static_cast<Index>(threadIdx.x % P::kLanes)};
      if ((round + 1) * P::kLanes <= P::kVectors || at[1] < P::kVectors) visit(round, at);
    }
  }

  const Pointers& tensors_;
  Meeting& meeting_;
  float statistics_[kStatistics] = {};
  typename Body::Operands operands_[kFetchesEarly ? kRounds : 1];
};

template <class P, class Body, class... Statistics, class Pointers>
FOVEAL_DEVICE void row_map(const Launch& launch, const Pointers& tensors) {
  using Own = Row<P, Body, Pointers, sizeof...(Statistics)>;
  __shared__ typename Own::Meeting meeting;
  Step step(launch);
  step.begin();
  Own row(tensors, meeting);
  int number = 0;
  (row.template reduce<Statistics>(number++), ...);
  step.work_done();
  row.store(step);
  step.end();
}

}  // namespace foveal::kernels
