// A product of two computed matrices, as in attention, in FP32 on CUDA cores.
//
// A block takes kTileRows x kTileColumns results and a thread 4 x 4 of them. Where that leaves threads over, they split
// the sum. Both factors pass through shared memory in chunks of depth, and the next is read while one is multiplied.
#pragma once

#include "backend/cuda/kernels/common.cuh"

namespace foveal::kernels {

/// One factor's part of a tile. `Term::value` takes the matrix, the row or column, and the depth.
template <class P, class Term, int kSpan, int kExtent>
class Factor {
 public:
  using Index = typename P::Index;
  using Chunk = Vector<float, 4>[P::kChunk][kSpan / 4 + 1];

  FOVEAL_DEVICE Factor(Index matrix, Index first) : matrix_(matrix), first_(first) {}

  template <class Pointers>
  FOVEAL_DEVICE void read(const Pointers& tensors, Index depth) {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      const Index at[] = {matrix_, first_ + place(i), depth + depth_of(i)};
      const bool exists =
          (kExtent % kSpan == 0 || at[1] < kExtent) && (P::kDepth % P::kChunk == 0 || at[2] < P::kDepth);
      values_[i] = exists ? Term::value(tensors, at) : 0.0F;
    }
  }

  FOVEAL_DEVICE void stage(Chunk& chunk) const {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) chunk[depth_of(i)][place(i) / 4].items[place(i) % 4] = values_[i];
  }

 private:
  static constexpr int kOwn = kSpan * P::kChunk / P::kThreads;

  // Neighbouring threads read what is contiguous in memory.
  static FOVEAL_DEVICE unsigned number(int i) { return i * P::kThreads + threadIdx.x; }
  static FOVEAL_DEVICE int place(int i) { return Term::kRunsInDepth ? number(i) / P::kChunk : number(i) % kSpan; }
  static FOVEAL_DEVICE int depth_of(int i) { return Term::kRunsInDepth ? number(i) % P::kChunk : number(i) / kSpan; }

  Index matrix_;
  Index first_;
  float values_[kOwn];
};

/// Body's loop variables are the matrix, the row, and the vector of four columns.
template <class P, class Left, class Right, class Body, class Pointers>
FOVEAL_DEVICE void product(const Launch& launch, const Pointers& tensors) {
  using Index = typename P::Index;
  using Four = Vector<float, 4>;
  using Rows = Factor<P, Left, P::kTileRows, P::kRows>;
  using Columns = Factor<P, Right, P::kTileColumns, P::kColumns>;
  constexpr int kAcross = P::kTileColumns / 4;
  constexpr int kPerSplit = P::kTileRows / 4 * kAcross;
  constexpr int kSplit = P::kThreads / kPerSplit;
  constexpr int kTilesX = ceil_div(P::kColumns, P::kTileColumns);
  constexpr int kTilesY = ceil_div(P::kRows, P::kTileRows);
  __shared__ typename Rows::Chunk staged_rows;
  __shared__ typename Columns::Chunk staged_columns;

  Step step(launch);
  const int split = threadIdx.x / kPerSplit;
  const int own = threadIdx.x % kPerSplit;
  const Index matrix = blockIdx.x / kTilesX / kTilesY;
  const Index first_row = blockIdx.x / kTilesX % kTilesY * P::kTileRows;
  const Index first_column = blockIdx.x % kTilesX * P::kTileColumns;
  Rows rows(matrix, first_row);
  Columns columns(matrix, first_column);
  Four sums[4] = {};
  step.begin();
  rows.read(tensors, 0);
  columns.read(tensors, 0);
#pragma unroll 1
  for (Index depth = 0; depth < P::kDepth; depth += P::kChunk) {
    if (depth > 0) __syncthreads();
    rows.stage(staged_rows);
    columns.stage(staged_columns);
    __syncthreads();
    if (depth + P::kChunk < P::kDepth) {
      rows.read(tensors, depth + P::kChunk);
      columns.read(tensors, depth + P::kChunk);
    }
#pragma unroll
    for (int k = 0; k < P::kChunk; k += kSplit) {
      const Four left = staged_rows[k + split][own / kAcross];
      const Four right = staged_columns[k + split][own % kAcross];
#pragma unroll
      for (int i = 0; i < 16; ++i) sums[i / 4].items[i % 4] += left[i / 4] * right[i % 4];
    }
  }
  step.work_done();

  const auto store = [&](int row, const Four& results) {
    const Index at[] = {matrix, first_row + own / kAcross * 4 + row, first_column / 4 + own % kAcross};
    if (at[1] >= P::kRows || at[2] * 4 >= P::kColumns) return;
    const int count = P::kColumns % 4 == 0 ? 4 : least<Index>(P::kColumns - at[2] * 4, 4);
    finish<Body>(step, tensors, at, Body::fetch(tensors, at), results.items, count);
  };
  if constexpr (kSplit == 1) {
#pragma unroll
    for (int row = 0; row < 4; ++row) store(row, sums[row]);
  } else {
    __shared__ Four parts[4][kSplit][kPerSplit];
#pragma unroll
    for (int row = 0; row < 4; ++row) parts[row][split][own] = sums[row];
    __syncthreads();
    for (int row = split; row < 4; row += kSplit) {
      Four total = {};
#pragma unroll
      for (int i = 0; i < kSplit * 4; ++i) total.items[i % 4] += parts[row][i / 4][own][i % 4];
      store(row, total);
    }
  }
  step.end();
}

}  // namespace foveal::kernels
