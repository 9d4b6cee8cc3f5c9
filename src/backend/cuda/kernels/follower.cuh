// A pointwise layer that runs in the kernel of the convolution before it (conv_mma.cuh).
//
// Each warp has all the channels of its pixels. A lane holds the sums of two neighbouring fragments just where mma.sync
// wants one fragment of its left operand, so they are activated, rounded and multiplied again without leaving it.
#pragma once

#include "backend/cuda/kernels/mma.cuh"

namespace foveal::kernels {

/// One of a warp's pixels.
struct OutputPixel {
  int image, y, x;
  bool exists;
};

/// The filters come in slabs of kSlabFragments fragments. Each has its float32 bias and then Words [step, pair, lane].
/// `Activation` is the epilogue of the layer before.
template <class P, class Activation, class Body>
class Follower {
 public:
  /// A lane has a part of two rows in each fragment.
  static constexpr int kRows = 2 * P::kFragmentsM;

  /// Joins the thread's next group of copies.
  static FOVEAL_DEVICE void copy_weights(char* shared, const char* weights) {
#pragma unroll 4
    for (int done = threadIdx.x * 16; done < kSlabs * kSlabBytes; done += P::kThreads * 16)
      copy_async(shared + P::kFollowerOffset + done, weights + done);
  }

  template <class Pointers>
  static FOVEAL_DEVICE void run(Step& step, const Pointers& tensors, const char* shared,
                                const OutputPixel (&pixels)[kRows],
                                const float (&earlier)[P::kFragmentsM][P::kFragmentsN][4]) {
    typename Body::Operands operands[2][kRows];
    fetch_operands(tensors, pixels, 0, operands[0]);
    Words inputs[P::kFragmentsM][kSteps];
#pragma unroll
    for (int i = 0; i < P::kFragmentsM * kSteps * 4; ++i) {
      const int m = i / 4 / kSteps;
      const int row = i % 2;
      const float* pair = earlier[m][i / 2 % P::kFragmentsN] + 2 * row;
      // A pixel beyond the edge must not report an overflow.
      const auto input = [&](float sum) { return pixels[2 * m + row].exists ? activate(tensors, sum) : 0.0F; };
      inputs[m][i / 4 % kSteps].at[i % 4] = step.pack_finite(input(pair[0]), input(pair[1]));
    }
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      if (slab + 1 < kSlabs) fetch_operands(tensors, pixels, slab + 1, operands[(slab + 1) % 2]);
      float sums[P::kFragmentsM][P::kSlabFragments][4];
      multiply(shared + P::kFollowerOffset + slab * kSlabBytes, inputs, sums);
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const Piece piece = piece_of(pixels[row], slab);
        float results[kWidth];
#pragma unroll
        for (int e = 0; e < kWidth; ++e) results[e] = sums[row / 2][e / 2][row % 2 * 2 + e % 2];
        if (piece.count > 0) finish<Body>(step, tensors, piece.at, operands[slab % 2][row], results, piece.count);
      }
    }
  }

 private:
  static constexpr int kWidth = Body::kWidth;
  static_assert(kWidth == 2 * P::kSlabFragments, "a lane has one vector of each row of a slab");
  static constexpr int kSlabFilters = P::kSlabFragments * 8;
  static constexpr int kSlabs = ceil_div(P::kFollowerFilters, kSlabFilters);
  static constexpr int kSteps = P::kFragmentsN / 2;
  static constexpr int kPairs = P::kSlabFragments / 2;
  static constexpr int kSlabBytes = kSlabFilters * 4 + kSteps * kPairs * 32 * 16;

  template <class Pointers>
  static FOVEAL_DEVICE float activate(const Pointers& tensors, float sum) {
    return Activation::value(tensors, static_cast<const int*>(nullptr), sum);
  }

  static FOVEAL_DEVICE Piece piece_of(const OutputPixel& pixel, int slab) {
    const int vector = slab * 4 + threadIdx.x % 4;
    const int count = P::kFollowerFilters % kSlabFilters == 0 ? kWidth : P::kFollowerFilters - vector * kWidth;
    return {{pixel.image, pixel.y, pixel.x, 0, vector}, pixel.exists ? least(count, kWidth) : 0};
  }

  template <class Pointers>
  static FOVEAL_DEVICE void fetch_operands(const Pointers& tensors, const OutputPixel (&pixels)[kRows], int slab,
                                           typename Body::Operands (&operands)[kRows]) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const Piece piece = piece_of(pixels[row], slab);
      if (piece.count > 0) operands[row] = Body::fetch(tensors, piece.at);
    }
  }

  static FOVEAL_DEVICE void multiply(const char* slab, const Words (&inputs)[P::kFragmentsM][kSteps],
                                     float (&sums)[P::kFragmentsM][P::kSlabFragments][4]) {
    const auto bias = load_vector<kWidth>(reinterpret_cast<const float*>(slab) + threadIdx.x % 4 * kWidth);
    const Words* weights = reinterpret_cast<const Words*>(slab + kSlabFilters * 4) + threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < P::kFragmentsM * P::kSlabFragments * 4; ++i) {
      const int n = i / 4 % P::kSlabFragments;
      sums[i / 4 / P::kSlabFragments][n][i % 4] = bias[2 * n + i % 2];
    }
#pragma unroll
    for (int i = 0; i < kSteps * kPairs; ++i) {
      const Words filters = weights[i * 32];
#pragma unroll
      for (int m = 0; m < P::kFragmentsM; ++m) {
        multiply_add(sums[m][i % kPairs * 2], inputs[m][i / kPairs], filters.at[0], filters.at[1]);
        multiply_add(sums[m][i % kPairs * 2 + 1], inputs[m][i / kPairs], filters.at[2], filters.at[3]);
      }
    }
  }
};

}  // namespace foveal::kernels
