// Convolution on tensor cores: FP16 operands, FP32 sums.
//
// A block computes a tile of kTileImages x kTileHeight x kTileWidth pixels for kTileN filters of one group. It loads
// the tile's patch of the input once per chunk of channels (patch.cuh), not once per tap. Its warps form a grid:
// kWarpsM along the pixels, each with kFragmentsM fragments of 16; kWarpsN along the filters, each with kFragmentsN
// fragments of 8; and kSplit along the sum, by rows of the window and by channels, so that a small layer fills the GPU.
//
// The weights are packed in the order in which lanes use them, and are fetched while the kernel before still runs.
// With several chunks, patches and weights stream through a ring of kStages. With one chunk the weights stay, in shared
// memory or in registers, and a block may go on to further tiles while it loads the next patch.
//
// Each warp multiplies alone with mma.sync. With kInGroups, four warps along the pixels multiply together with Hopper's
// wgmma, which is half as fast again and reads the weights from shared memory once for all four.
//
// Where the weights leave room for few blocks, one block holds kTeams such grids of warps. The teams share the weights
// and have their own tiles, patches and barrier, so one multiplies while another stores. With one stage, a team
// loads its next patch after the products.
//
// With kFollowerFilters, the sums are not stored but go on through a pointwise layer (follower.cuh), and Body is that
// layer's.
#pragma once

#include "backend/cuda/kernels/follower.cuh"
#include "backend/cuda/kernels/patch.cuh"
#include "backend/cuda/kernels/weight_copier.cuh"

namespace foveal::kernels {

template <bool kAsync, class P>
struct LoaderFor {
  using Type = GatherLoader<P>;
};
template <class P>
struct LoaderFor<true, P> {
  using Type = AsyncLoader<P>;
};

/// The weights are [group, filter block] of: float32 bias [kTileN], then Words [chunk, split, warp N, step, pair,
/// lane], or for groups [chunk, split, warp N, step] of matrices as ptx::multiply_in_group reads them.
/// Filters are dealt to fragments so that each lane ends up with Body::kWidth neighbouring channels. A follower's
/// weights come last.
template <class P, class Body, class Activation, class Pointers>
class ConvMma {
 public:
  FOVEAL_DEVICE ConvMma(const Launch& launch, const Pointers& tensors, char* shared)
      : step_(launch),
        tensors_(tensors),
        shared_(shared),
        team_(P::kTeams == 1 ? 0 : ptx::same_in_warp(threadIdx.x / kTeamThreads)),
        weights_(static_cast<const char*>(launch.weights) +
                 filter_block() * (kBiasBytes + 1LL * P::kChunks * kWeightBytes)),
        copier_(shared, kWeightsOffset, weights_ + kBiasBytes),
        loader_(tensors.template get<typename P::Input>(P::kInputSlot) +
                static_cast<typename P::Index>(group()) * P::kChannels * P::kChannelStride) {}

  FOVEAL_DEVICE void run() {
    fetch_weights();
    find_rows();
    const int tile = team_ * (P::kTileStep / P::kTeams) + blockIdx.x / kAllFilterBlocks;
    loader_.aim(corner_of(tile));
    if constexpr (P::kTileStep == 0) {
      compute_only_tile(corner_of(tile));
    } else {
      compute_tiles_from(tile);
    }
    step_.end();
  }

 private:
  using Next = Follower<P, Activation, Body>;
  static constexpr bool kHandsOn = P::kFollowerFilters != 0;
  static constexpr int kWidth = kHandsOn ? 2 : Body::kWidth;
  static constexpr int kSplit = P::kSplitRows * P::kSplitChannels;
  static constexpr int kTeamThreads = P::kThreads / P::kTeams;
  static constexpr int kTileN = P::kWarpsN * P::kFragmentsN * 8;
  static constexpr int kTilePixels = P::kTileImages * P::kTileHeight * P::kTileWidth;
  static constexpr int kFilterBlocks = ceil_div(P::kFilters, kTileN);
  static constexpr int kAllFilterBlocks = kFilterBlocks * P::kGroups;
  static constexpr int kTilesX = ceil_div(P::kOutWidth, P::kTileWidth);
  static constexpr int kTilesY = ceil_div(P::kOutHeight, P::kTileHeight);
  static constexpr int kTiles = kTilesX * kTilesY * ceil_div(P::kImages, P::kTileImages);

  // A step is one warp's product over 16 channels of one tap.
  static constexpr int kPairs = P::kFragmentsN / 2;
  static constexpr int kOwnRows = P::kTapsY / P::kSplitRows;
  static constexpr int kOwnColumns = P::kFold != 0 ? 1 : P::kTapsX;
  static constexpr int kOwnDepth = P::kChunk / 16 / P::kSplitChannels;
  static constexpr int kSteps = kOwnRows * kOwnColumns * kOwnDepth;
  static constexpr int kBiasBytes = kTileN * 4;
  static constexpr int kWeightBytes = kSplit * P::kWarpsN * kSteps * kPairs * 32 * 16;

  // Shared memory: kBuffers patches for each team, then as many chunks of weights, or just one that stays.
  static constexpr int kBuffers = P::kTileStep != 0 ? P::kStages : least(P::kStages, P::kChunks);
  static constexpr int kAhead = greatest(P::kStages - 1, 1);
  static constexpr int kWeightsOffset = P::kTeams * kBuffers * P::kPatchBytes;
  using Copier = WeightCopier<P, kWeightBytes, least(kBuffers, P::kChunks)>;

  // The warps that split a sum share out its pieces.
  static constexpr int kPiecesPerRow = P::kFragmentsN * 2 / kWidth;
  static constexpr int kPieces = P::kFragmentsM * 2 * kPiecesPerRow;
  static constexpr int kOwnPieces = ceil_div(kPieces, kSplit);
  static constexpr bool kFetchesEarly = !kHandsOn && sizeof(typename Body::Operands) * kOwnPieces <= 64;

  static FOVEAL_DEVICE int lane() { return threadIdx.x % 32; }
  static FOVEAL_DEVICE int warp_m() { return threadIdx.x / 32 % P::kWarpsM; }
  static FOVEAL_DEVICE int warp_n() { return threadIdx.x / (32 * P::kWarpsM) % P::kWarpsN; }
  static FOVEAL_DEVICE int warp_k() { return kSplit == 1 ? 0 : threadIdx.x / (32 * P::kWarpsM * P::kWarpsN); }
  static FOVEAL_DEVICE int filter_block() { return blockIdx.x % kAllFilterBlocks; }
  static FOVEAL_DEVICE int group() { return P::kGroups == 1 ? 0 : filter_block() / kFilterBlocks; }
  static FOVEAL_DEVICE int own_weights() { return (warp_k() * P::kWarpsN + warp_n()) * kSteps * kPairs * 32 + lane(); }

  FOVEAL_DEVICE char* patch_in(int buffer) const { return shared_ + (team_ * kBuffers + buffer) * P::kPatchBytes; }

  FOVEAL_DEVICE Corner corner_of(unsigned turn) const {
    const unsigned tile = step_.part_for(turn, kTiles);
    return {P::kImages <= P::kTileImages ? 0 : static_cast<int>(tile / (kTilesX * kTilesY)) * P::kTileImages,
            static_cast<int>(tile / kTilesX % kTilesY) * P::kTileHeight,
            static_cast<int>(tile % kTilesX) * P::kTileWidth};
  }

  /// The place in the tile of its `number`th pixel.
  static FOVEAL_DEVICE Corner place_of(unsigned number) {
    return {P::kTileImages == 1 ? 0 : static_cast<int>(number / (P::kTileWidth * P::kTileHeight)),
            static_cast<int>(number / P::kTileWidth % P::kTileHeight), static_cast<int>(number % P::kTileWidth)};
  }

  FOVEAL_DEVICE void fetch_weights() {
    if constexpr (P::kWeightsInRegisters) {
      const Words* own = reinterpret_cast<const Words*>(weights_ + kBiasBytes) + own_weights();
#pragma unroll
      for (int i = 0; i < kSteps * kPairs; ++i) held_[i] = own[i * 32];
    } else {
      copier_.open(least(P::kChunks, kAhead));
    }
    if constexpr (kHandsOn) Next::copy_weights(shared_, weights_ + kBiasBytes + 1LL * P::kChunks * kWeightBytes);
    const float* bias = reinterpret_cast<const float*>(weights_) + warp_n() * P::kFragmentsN * 8 + lane() % 4 * kWidth;
#pragma unroll
    for (int i = 0; i < kPiecesPerRow; ++i) {
      bias_[i] = {};
      if (warp_k() == 0) bias_[i] = load_vector<kWidth>(bias + i * 4 * kWidth);
    }
  }

  /// Each lane addresses one row of each fragment. Rows beyond the tile repeat its last pixel, and are not stored.
  FOVEAL_DEVICE void find_rows() {
    const int own = warp_k() / P::kSplitChannels * kOwnRows * P::kPatchDilationY * P::kRowBytes +
                    (warp_k() % P::kSplitChannels * kOwnDepth * 2 + lane() / 16) * kUnitBytes;
#pragma unroll
    for (int m = 0; m < P::kFragmentsM; ++m) {
      const Corner place = place_of(least((warp_m() * P::kFragmentsM + m) * 16 + lane() % 16, kTilePixels - 1));
      rows_[m] = ptx::shared_address(patch_in(0)) + own + place.image * P::kImageBytes +
                 place.y * P::kStrideY * P::kRowBytes + place.x * P::kSlotBytes;
      ptx::settle(rows_[m]);
    }
  }

  FOVEAL_DEVICE void start_sums() {
#pragma unroll
    for (int i = 0; i < P::kFragmentsM * P::kFragmentsN * 4; ++i) {
      const int column = i / 4 % P::kFragmentsN * 2 + i % 2;
      sums_[i / 4 / P::kFragmentsN][i / 4 % P::kFragmentsN][i % 4] = bias_[column / kWidth][column % kWidth];
    }
  }

  /// Where the `i`th step of the warp's `dy`th row of the window reads a patch.
  static FOVEAL_DEVICE int step_bytes(int dy, int i) {
    return dy * P::kPatchDilationY * P::kRowBytes + column_bytes<P>(i / kOwnDepth * P::kPatchDilationX) +
           i % kOwnDepth * 2 * kUnitBytes;
  }

  /// Adds one chunk to the sums. `refill` starts the copies into the buffer that has come free.
  template <class Refill>
  FOVEAL_DEVICE void multiply(int patch_buffer, int weights_buffer, const Refill& refill) {
    if constexpr (P::kInGroups) {
      multiply_in_groups(patch_buffer, weights_buffer, refill);
    } else {
      refill();
      multiply_in_warps(patch_buffer, weights_buffer);
    }
  }

  /// A step's pixels are loaded while the step before runs, so two sets of registers take turns.
  template <class Refill>
  FOVEAL_DEVICE void multiply_in_groups(int patch_buffer, int weights_buffer, const Refill& refill) {
    constexpr int kPerRow = kOwnColumns * kOwnDepth;
    constexpr int kStepBytes = P::kFragmentsN * kFragmentBytes;
    const unsigned staged = ptx::shared_address(shared_) + kWeightsOffset + weights_buffer * kWeightBytes +
                            (warp_k() * P::kWarpsN + warp_n()) * kSteps * kStepBytes;
    Words pixels[2][P::kFragmentsM];
    settle_sums();
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      const int offset = patch_buffer * P::kPatchBytes + step_bytes(i / kPerRow, i % kPerRow);
      if (i >= 2) ptx::wait_for_products<1>();
#pragma unroll
      for (int m = 0; m < P::kFragmentsM; ++m) ptx::load_matrices(pixels[i % 2][m].at, rows_[m] + offset);
      ptx::open_products();
#pragma unroll
      for (int m = 0; m < P::kFragmentsM; ++m) {
        start_group_product<P::kFragmentsN>(sums_[m], pixels[i % 2][m], staged + i * kStepBytes);
      }
      ptx::commit_products();
      if (i == least(1, kSteps - 1)) refill();
    }
    ptx::wait_for_products<0>();
    settle_sums();
  }

  /// Keeps the compiler from moving a use of the sums to where products still run.
  FOVEAL_DEVICE void settle_sums() {
#pragma unroll
    for (int i = 0; i < P::kFragmentsM * P::kFragmentsN * 4; ++i) {
      ptx::settle(sums_[i / 4 / P::kFragmentsN][i / 4 % P::kFragmentsN][i % 4]);
    }
  }

  FOVEAL_DEVICE void multiply_in_warps(int patch_buffer, int weights_buffer) {
    const Words* staged =
        reinterpret_cast<const Words*>(shared_ + kWeightsOffset + weights_buffer * kWeightBytes) + own_weights();
#pragma unroll P::kUnrollRows
    for (int dy = 0; dy < kOwnRows; ++dy) {
#pragma unroll
      for (int i = 0; i < kOwnColumns * kOwnDepth; ++i) {
        const int offset = patch_buffer * P::kPatchBytes + step_bytes(dy, i);
        const int first_pair = (dy * kOwnColumns * kOwnDepth + i) * kPairs;
        Words pixels[P::kFragmentsM];
#pragma unroll
        for (int m = 0; m < P::kFragmentsM; ++m) ptx::load_matrices(pixels[m].at, rows_[m] + offset);
#pragma unroll
        for (int pair = 0; pair < kPairs; ++pair) {
          Words filters;
          if constexpr (P::kWeightsInRegisters) {
            filters = held_[first_pair + pair];
          } else {
            filters = staged[(first_pair + pair) * 32];
          }
#pragma unroll
          for (int m = 0; m < P::kFragmentsM; ++m) {
            multiply_add(sums_[m][2 * pair], pixels[m], filters.at[0], filters.at[1]);
            multiply_add(sums_[m][2 * pair + 1], pixels[m], filters.at[2], filters.at[3]);
          }
        }
      }
    }
  }

  FOVEAL_DEVICE void compute_only_tile(const Corner& corner) {
    step_.begin();
#pragma unroll 1
    for (int chunk = 0; chunk < kAhead; ++chunk) {
      loader_.load(patch_in(chunk), chunk, step_);
      commit_copies();
    }
    if constexpr (kFetchesEarly) fetch_operands(corner);
    start_sums();
    int buffer = 0;
#pragma unroll 1
    for (int chunk = 0; chunk < P::kChunks; ++chunk) {
      copier_.await(chunk, buffer);
      await_copies<kAhead - 1>();
      const bool refills = kAhead < P::kChunks && chunk + kAhead < P::kChunks;
      const int free = buffer == 0 ? kBuffers - 1 : buffer - 1;
      // Copies that take many instructions are issued once the products are under way.
      if (refills && Copier::kInBulk) copier_.start(chunk + kAhead, free);
      multiply(buffer, buffer, [&] {
        if (refills) loader_.load(patch_in(free), chunk + kAhead, step_);
        if (refills && !Copier::kInBulk) copier_.start(chunk + kAhead, free);
        commit_copies();
      });
      buffer = buffer + 1 == kBuffers ? 0 : buffer + 1;
    }
    step_.work_done();
    conclude(corner);
  }

  FOVEAL_DEVICE void compute_tiles_from(int tile) {
    const auto load_tile = [&](int which, int buffer) {
      if (which < kTiles) {
        loader_.aim(corner_of(which));
        loader_.load(patch_in(buffer), 0, step_);
      }
      commit_copies();
    };
    if constexpr (P::kTeams > 1 && kHandsOn) {  // each team has copied a share of the follower's weights
      commit_copies();
      await_copies<0>();
    }
    step_.begin();
#pragma unroll 1
    for (int ahead = 0; ahead < kAhead; ++ahead) load_tile(tile + ahead * P::kTileStep, ahead);
    copier_.await(0, 0);
#pragma unroll 1
    for (int buffer = 0; tile < kTiles; tile += P::kTileStep, buffer = buffer + 1 == kBuffers ? 0 : buffer + 1) {
      await_own_copies<kAhead - 1>();
      meet_team();
      const Corner corner = corner_of(tile);
      const auto refill = [&] { load_tile(tile + kAhead * P::kTileStep, buffer == 0 ? kBuffers - 1 : buffer - 1); };
      if constexpr (kFetchesEarly) fetch_operands(corner);
      start_sums();
      if constexpr (kBuffers > 1) {
        multiply(buffer, 0, refill);
      } else {
        multiply(buffer, 0, [] {});
        meet_team();
        refill();
      }
      if (tile + P::kTileStep >= kTiles) step_.work_done();
      conclude(corner);
    }
    if constexpr (P::kTeams > 1) __syncthreads();  // the step's time ends with its last team
  }

  FOVEAL_DEVICE void meet_team() const {
    if constexpr (P::kTeams == 1) {
      __syncthreads();
    } else {
      ptx::meet_at_barrier(1 + team_, kTeamThreads);
    }
  }

  FOVEAL_DEVICE void conclude(const Corner& corner) {
    if constexpr (kHandsOn) {
      OutputPixel pixels[Next::kRows];
#pragma unroll
      for (int row = 0; row < Next::kRows; ++row) pixels[row] = own_pixel(corner, row);
      Next::run(step_, tensors_, shared_, pixels, sums_);
    } else {
      if constexpr (!kFetchesEarly) fetch_operands(corner);
      store(corner);
    }
  }

  /// The lane's pixel in one of its warp's rows of 8.
  static FOVEAL_DEVICE OutputPixel own_pixel(const Corner& corner, int row) {
    const int number = warp_m() * P::kFragmentsM * 16 + row * 8 + lane() / 4;
    const Corner place = place_of(number);
    OutputPixel pixel = {corner.image + place.image, corner.y + place.y, corner.x + place.x};
    pixel.exists = (kTilePixels == P::kWarpsM * P::kFragmentsM * 16 || number < kTilePixels) &&
                   (P::kImages % P::kTileImages == 0 || pixel.image < P::kImages) &&
                   (P::kOutHeight % P::kTileHeight == 0 || pixel.y < P::kOutHeight) &&
                   (P::kOutWidth % P::kTileWidth == 0 || pixel.x < P::kOutWidth);
    return pixel;
  }

  FOVEAL_DEVICE Piece own_piece(const Corner& corner, int own) const {
    const int piece = own * kSplit + warp_k();
    const OutputPixel pixel = own_pixel(corner, piece / kPiecesPerRow);
    const int vector =
        ((filter_block() % kFilterBlocks * P::kWarpsN + warp_n()) * kPiecesPerRow + piece % kPiecesPerRow) * 4 +
        lane() % 4;
    Piece result = {{pixel.image, pixel.y, pixel.x, group(), vector}};
    const bool exists = (kPieces % kSplit == 0 || piece < kPieces) && pixel.exists &&
                        (P::kFilters % kTileN == 0 || vector * kWidth < P::kFilters);
    result.count = exists ? (P::kFilters % kWidth == 0 ? kWidth : P::kFilters - vector * kWidth) : 0;
    return result;
  }

  FOVEAL_DEVICE void fetch_operands(const Corner& corner) {
#pragma unroll
    for (int own = 0; own < kOwnPieces; ++own) {
      const Piece piece = own_piece(corner, own);
      if (piece.count > 0) operands_[own] = Body::fetch(tensors_, piece.at);
    }
  }

  FOVEAL_DEVICE float sum_of(int piece, int e) const {
    const int row = piece / kPiecesPerRow;
    return sums_[row / 2][(piece % kPiecesPerRow * kWidth + e) / 2][row % 2 * 2 + e % 2];
  }

  FOVEAL_DEVICE void store(const Corner& corner) {
    using Partial = Vector<float, kWidth>;
    constexpr int kPerSplit = P::kWarpsM * P::kWarpsN * kPieces * 32;
    Partial* partials = reinterpret_cast<Partial*>(shared_ + P::kPartialsOffset) +
                        (warp_n() * P::kWarpsM + warp_m()) * kPieces * 32 + lane();
    if constexpr (kSplit > 1) {
      if constexpr (P::kPartialsOffset == 0) __syncthreads();
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece) {
        Partial partial;
#pragma unroll
        for (int e = 0; e < kWidth; ++e) partial.items[e] = sum_of(piece, e);
        partials[warp_k() * kPerSplit + piece * 32] = partial;
      }
      __syncthreads();
    }
#pragma unroll
    for (int own = 0; own < kOwnPieces; ++own) {
      const Piece piece = own_piece(corner, own);
      if (piece.count <= 0) continue;
      float results[kWidth];
      if constexpr (kSplit == 1) {
#pragma unroll
        for (int e = 0; e < kWidth; ++e) results[e] = sum_of(own, e);
      } else {
#pragma unroll
        for (int k = 0; k < kSplit; ++k) {
          const Partial partial = partials[k * kPerSplit + (own * kSplit + warp_k()) * 32];
#pragma unroll
          for (int e = 0; e < kWidth; ++e) results[e] = k == 0 ? partial[e] : results[e] + partial[e];
        }
      }
      finish<Body>(step_, tensors_, piece.at, operands_[own], results, piece.count);
    }
  }

  Step step_;
  const Pointers& tensors_;
  char* shared_;
  int team_;
  const char* weights_;
  Copier copier_;
  typename LoaderFor<P::kAsync, P>::Type loader_;
  unsigned rows_[P::kFragmentsM];
  Words held_[P::kWeightsInRegisters ? kSteps * kPairs : 1];
  Vector<float, kWidth> bias_[kPiecesPerRow];
  float sums_[P::kFragmentsM][P::kFragmentsN][4];
  typename Body::Operands operands_[kOwnPieces];
};

template <class P, class Body, class Activation = void, class Pointers>
FOVEAL_DEVICE void conv_mma(const Launch& launch, const Pointers& tensors) {
  ConvMma<P, Body, Activation, Pointers>(launch, tensors, ptx::dynamic_shared()).run();
}

}  // namespace foveal::kernels
