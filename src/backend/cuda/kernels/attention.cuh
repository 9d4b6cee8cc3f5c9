// Attention on tensor cores. The scores never leave registers: a warp keeps a running maximum and sum for each of its
// 16 queries, and rescales what it has summed whenever the maximum grows. All of that is in FP32.
//
// A block has kWarpsM warps along the queries of one head, times kSplit that share out the keys, so that a few hundred
// queries still fill the GPU. Keys and values stream through two buffers, kKeys for each warp at a time.
#pragma once

#include "backend/cuda/kernels/mma.cuh"

namespace foveal::kernels {

/// kRows rows of one head of the queries, keys or values, in shared memory and padded with zeros.
template <class P, class Operand, int kRows>
struct RowTile {
  static constexpr int kSixteens = ceil_div(Operand::kLength, 16);
  static constexpr int kPitch = kSixteens * 32 + 16;  // the 8 rows of a fragment fall into different banks
  static constexpr int kBytes = kRows * kPitch;

  template <class Pointers>
  static FOVEAL_DEVICE void load(char* tile, const Pointers& tensors, int image, int head, int first_row) {
    using Index = typename P::Index;
    constexpr int kPerRow = 2 * kSixteens;
    const Half* matrix =
        tensors.template get<Half>(Operand::kSlot) +
        (static_cast<Index>(image) * Operand::kImageStride + static_cast<Index>(head) * Operand::kHeadStride);
#pragma unroll
    for (int round = 0; round < ceil_div(kRows * kPerRow, P::kThreads); ++round) {
      const unsigned unit = round * P::kThreads + threadIdx.x;
      if (kRows * kPerRow % P::kThreads != 0 && unit >= kRows * kPerRow) break;
      const int row = first_row + unit / kPerRow;
      const int column = unit % kPerRow * 8;
      const int count = row < Operand::kRows ? least(greatest(Operand::kLength - column, 0), 8) : 0;
      const Half* from = count > 0 ? matrix + (static_cast<Index>(row) * Operand::kRowStride + column) : matrix;
      char* to = tile + unit / kPerRow * kPitch + column * 2;
      if constexpr (Operand::kIsAligned) {
        copy_async(to, from, count * 2);
      } else {
#pragma unroll
        for (int e = 0; e < 8; ++e) reinterpret_cast<Half*>(to)[e] = e < count ? from[e] : Half{0};
      }
    }
  }

  /// What a lane gives `ptx::load_matrices` for the 16x16 at that place.
  static FOVEAL_DEVICE unsigned fragment(const char* tile, int row, int sixteen) {
    return ptx::shared_address(tile) + (row + threadIdx.x % 16) * kPitch + sixteen * 32 + threadIdx.x % 32 / 16 * 16;
  }
};

/// `Logit::value` takes the image, the head, the query and the key. Body's loop variables are the image, the query,
/// the head and the pair of columns.
template <class P, class Logit, class Body, class Pointers>
class Attention {
 public:
  FOVEAL_DEVICE Attention(const Launch& launch, const Pointers& tensors, char* shared)
      : step_(launch), tensors_(tensors), shared_(shared) {}

  FOVEAL_DEVICE void run() {
    step_.begin();
    Queries::load(shared_, tensors_, image(), head(), first_query());
    load_keys(0);
#pragma unroll 1
    for (int round = 0; round < kRounds; ++round) {
      await_copies<0>();
      if (round + 1 < kRounds) load_keys(round + 1);
      if (const int first = round * kRoundKeys + warp_k() * P::kKeys; first < kKeyCount) add_keys(buffer(round), first);
    }
    step_.work_done();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      totals_[row] += ptx::swap_in_warp(totals_[row], 1);
      totals_[row] += ptx::swap_in_warp(totals_[row], 2);
    }
    if constexpr (P::kSplit == 1) {
#pragma unroll
      for (int fragment = 0; fragment < kFragments; ++fragment) store(fragment, sums_[fragment]);
    } else {
      join_and_store();
    }
    step_.end();
  }

 private:
  static constexpr int kRoundKeys = P::kSplit * P::kKeys;
  using Queries = RowTile<P, typename P::Queries, P::kWarpsM * 16>;
  using Keys = RowTile<P, typename P::Keys, kRoundKeys>;
  using Values = RowTile<P, typename P::Values, kRoundKeys>;
  using Four = Vector<float, 4>;
  static constexpr int kQueryCount = P::Queries::kRows;
  static constexpr int kKeyCount = P::Keys::kRows;
  static constexpr int kRounds = ceil_div(kKeyCount, kRoundKeys);
  static constexpr int kTiles = ceil_div(kQueryCount, P::kWarpsM * 16);
  static constexpr int kFragments = 2 * Values::kSixteens;

  static FOVEAL_DEVICE int lane() { return threadIdx.x % 32; }
  static FOVEAL_DEVICE int warp_m() { return threadIdx.x / 32 % P::kWarpsM; }
  static FOVEAL_DEVICE int warp_k() { return threadIdx.x / (32 * P::kWarpsM); }
  static FOVEAL_DEVICE int image() { return blockIdx.x / kTiles / P::kHeads; }
  static FOVEAL_DEVICE int head() { return blockIdx.x / kTiles % P::kHeads; }
  static FOVEAL_DEVICE int first_query() { return blockIdx.x % kTiles * (P::kWarpsM * 16); }
  /// A lane has two queries.
  static FOVEAL_DEVICE int query(int row) { return first_query() + warp_m() * 16 + row * 8 + lane() / 4; }
  static FOVEAL_DEVICE float lowest() { return -__int_as_float(0x7f800000); }
  /// exp(x - peak), which is 0 while all the keys so far are masked.
  static FOVEAL_DEVICE float weight_of(float x, float peak) {
    return ptx::approximate_exp2((x - (peak == lowest() ? 0.0F : peak)) * 1.4426950408889634F);
  }

  FOVEAL_DEVICE char* buffer(int round) const {
    return shared_ + Queries::kBytes + round % 2 * (Keys::kBytes + Values::kBytes);
  }

  FOVEAL_DEVICE void load_keys(int round) const {
    Keys::load(buffer(round), tensors_, image(), head(), round * kRoundKeys);
    Values::load(buffer(round) + Keys::kBytes, tensors_, image(), head(), round * kRoundKeys);
    commit_copies();
  }

  FOVEAL_DEVICE void add_keys(const char* staged, int first_key) {
    float scores[P::kKeys / 8][4] = {};
#pragma unroll
    for (int depth = 0; depth < Queries::kSixteens; ++depth) {
      Words queries;
      ptx::load_matrices(queries.at, Queries::fragment(shared_, warp_m() * 16, depth));
#pragma unroll
      for (int i = 0; i < P::kKeys / 16; ++i) {
        Words keys;
        ptx::load_matrices(keys.at, Keys::fragment(staged, warp_k() * P::kKeys + i * 16, depth));
        multiply_add(scores[2 * i], queries, keys.at[0], keys.at[2]);
        multiply_add(scores[2 * i + 1], queries, keys.at[1], keys.at[3]);
      }
    }
    weigh<0>(scores, first_key);
    weigh<1>(scores, first_key);
#pragma unroll
    for (int i = 0; i < P::kKeys / 16; ++i) {
      Words weights;
#pragma unroll
      for (int w = 0; w < 4; ++w) {
        weights.at[w] = ptx::pack_halves(scores[2 * i + w / 2][w % 2 * 2], scores[2 * i + w / 2][w % 2 * 2 + 1]);
      }
#pragma unroll
      for (int column = 0; column < Values::kSixteens; ++column) {
        Words values;
        ptx::load_turned_matrices(values.at,
                                  Values::fragment(staged + Keys::kBytes, warp_k() * P::kKeys + i * 16, column));
        multiply_add(sums_[2 * column], weights, values.at[0], values.at[1]);
        multiply_add(sums_[2 * column + 1], weights, values.at[2], values.at[3]);
      }
    }
  }

  /// Turns one query's scores into weights, and brings its sums to their scale.
  template <int kRow>
  FOVEAL_DEVICE void weigh(float (&scores)[P::kKeys / 8][4], int first_key) {
    float peak = peaks_[kRow];
#pragma unroll
    for (int i = 0; i < P::kKeys / 4; ++i) {
      float& score = scores[i / 2][kRow * 2 + i % 2];
      const int key = first_key + i / 2 * 8 + lane() % 4 * 2 + i % 2;
      const int at[] = {image(), head(), least(query(kRow), kQueryCount - 1), least(key, kKeyCount - 1)};
      const float logit = Logit::value(tensors_, at, score);
      score = kKeyCount % P::kKeys == 0 || key < kKeyCount ? logit : lowest();
      peak = fmaxf(peak, score);
    }
    peak = fmaxf(peak, ptx::swap_in_warp(peak, 1));
    peak = fmaxf(peak, ptx::swap_in_warp(peak, 2));
    const float rescale = weight_of(peaks_[kRow], peak);
    peaks_[kRow] = peak;
    totals_[kRow] *= rescale;
#pragma unroll
    for (int i = 0; i < P::kKeys / 4; ++i) {
      float& score = scores[i / 2][kRow * 2 + i % 2];
      score = weight_of(score, peak);
      totals_[kRow] += score;
    }
#pragma unroll
    for (int i = 0; i < 2 * kFragments; ++i) sums_[i / 2][kRow * 2 + i % 2] *= rescale;
  }

  /// The warps that split the keys meet where the tiles were, and share out the columns.
  FOVEAL_DEVICE void join_and_store() {
    const auto parts_of = [&](int k) {
      return reinterpret_cast<Four*>(shared_) + (k * P::kWarpsM + warp_m()) * (1 + kFragments) * 32 + lane();
    };
    __syncthreads();
    Four* own = parts_of(warp_k());
    own[0] = {{peaks_[0], peaks_[1], totals_[0], totals_[1]}};
#pragma unroll
    for (int i = 0; i < kFragments; ++i) own[(1 + i) * 32] = {{sums_[i][0], sums_[i][1], sums_[i][2], sums_[i][3]}};
    __syncthreads();

    float shares[P::kSplit][2];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float peak = lowest();
#pragma unroll
      for (int k = 0; k < P::kSplit; ++k) peak = fmaxf(peak, parts_of(k)[0][row]);
      totals_[row] = 0;
#pragma unroll
      for (int k = 0; k < P::kSplit; ++k) {
        shares[k][row] = weight_of(parts_of(k)[0][row], peak);
        totals_[row] += shares[k][row] * parts_of(k)[0][2 + row];
      }
    }
    for (int fragment = warp_k(); fragment < kFragments; fragment += P::kSplit) {
      float sums[4] = {};
#pragma unroll
      for (int k = 0; k < P::kSplit; ++k) {
        const Four part = parts_of(k)[(1 + fragment) * 32];
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[i] += shares[k][i / 2] * part[i];
      }
      store(fragment, sums);
    }
  }

  FOVEAL_DEVICE void store(int fragment, const float (&sums)[4]) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int at[] = {image(), query(row), head(), fragment * 4 + lane() % 4};
      const int count = least(P::Values::kLength - at[3] * 2, 2);
      if (at[1] >= kQueryCount || count <= 0) continue;
      const float inverse = 1.0F / totals_[row];
      const bool is_zero = P::kZeroForNan && !(totals_[row] > 0);
      const float results[] = {is_zero ? 0 : sums[2 * row] * inverse, is_zero ? 0 : sums[2 * row + 1] * inverse};
      finish<Body>(step_, tensors_, at, Body::fetch(tensors_, at), results, P::Values::kLength % 2 == 0 ? 2 : count);
    }
  }

  Step step_;
  const Pointers& tensors_;
  char* shared_;
  float peaks_[2] = {lowest(), lowest()};
  float totals_[2] = {};  // of this lane's keys, until the end
  float sums_[kFragments][4] = {};
};

template <class P, class Logit, class Body, class Pointers>
FOVEAL_DEVICE void attention(const Launch& launch, const Pointers& tensors) {
  Attention<P, Logit, Body, Pointers>(launch, tensors, ptx::dynamic_shared()).run();
}

}  // namespace foveal::kernels
