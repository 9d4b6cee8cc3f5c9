// A patch is the part of the input under one tile of outputs, halo included, for one chunk of channels. It lies in
// shared memory in units of 8 channels (16 bytes), and every tap of the window reads it at a constant offset.
//
// With a horizontal stride, the columns are sorted by their remainder, so that the pixels which one tap reads are
// neighbours. The pitches are padded so that the 8 rows of a fragment fall into different banks.
//
// Where a window's taps lie further apart than the tile reaches, the gaps between them are left out.
//
// An image with up to four channels is "folded": its pixels are padded to kFold channels and packed side by side,
// so that one row of the window is a contiguous run, which counts as the channels of a single tap.
#pragma once

#include "backend/cuda/kernels/mma.cuh"

namespace foveal::kernels {

constexpr int kUnitBytes = 16;

/// A tile's first output.
struct Corner {
  int image, y, x;
};

template <class P>
FOVEAL_DEVICE constexpr int column_bytes(int x) {
  return (x % P::kStrideX * ceil_div(P::kPatchWidth, P::kStrideX) + x / P::kStrideX) * P::kSlotBytes;
}

/// From a row or column of a patch to its distance from the first in the input.
template <int kDilation, int kPatchDilation>
FOVEAL_DEVICE int with_gaps(unsigned place) {
  return kDilation == kPatchDilation ? place : place / kPatchDilation * kDilation + place % kPatchDilation;
}

/// One unit of a patch. The units are dealt to a team's threads in the order that they have in a channels-last input.
template <class P>
struct PatchUnit {
  static constexpr int kPerPixel = P::kFold != 0 ? 1 : P::kChunk / 8;
  static constexpr int kCount = P::kTileImages * P::kPatchHeight * P::kPatchWidth * kPerPixel;
  static constexpr int kThreads = P::kThreads / P::kTeams;
  static constexpr int kPerThread = ceil_div(kCount, kThreads);

  int channel, column, row, image;

  static FOVEAL_DEVICE unsigned thread() { return P::kTeams == 1 ? threadIdx.x : threadIdx.x % kThreads; }

  static FOVEAL_DEVICE bool exists(int round) {
    return (round + 1) * kThreads <= kCount || round * kThreads + static_cast<int>(thread()) < kCount;
  }

  FOVEAL_DEVICE explicit PatchUnit(int round) {
    // Where the threads cover whole pixels, the compiler is shown that each keeps its channels.
    constexpr bool kEven = kThreads % kPerPixel == 0;
    const unsigned number = round * kThreads + thread();
    const unsigned pixel = kEven ? round * (kThreads / kPerPixel) + thread() / kPerPixel : number / kPerPixel;
    channel = (kEven ? thread() : number) % kPerPixel * 8;
    column = P::kTileImages * P::kPatchHeight == 1 ? pixel : pixel % P::kPatchWidth;
    row = P::kTileImages == 1 ? (P::kPatchHeight == 1 ? 0 : pixel / P::kPatchWidth)
                              : pixel / P::kPatchWidth % P::kPatchHeight;
    image = P::kTileImages == 1 ? 0 : pixel / (P::kPatchWidth * P::kPatchHeight);
  }

  FOVEAL_DEVICE int down() const { return with_gaps<P::kDilationY, P::kPatchDilationY>(row); }
  FOVEAL_DEVICE int across() const { return with_gaps<P::kDilationX, P::kPatchDilationX>(column); }

  FOVEAL_DEVICE int bytes() const {
    const int in_row = P::kFold != 0 ? column * kUnitBytes : column_bytes<P>(column) + channel / 8 * kUnitBytes;
    return image * P::kImageBytes + row * P::kRowBytes + in_row;
  }
};

/// Copies patches of an FP16 input whose pixels are aligned, without waiting for them.
template <class P>
class AsyncLoader {
 public:
  FOVEAL_DEVICE explicit AsyncLoader(const Half* input) : input_(input) {}

  /// Does the arithmetic ahead of `load`, which is on the critical path.
  FOVEAL_DEVICE void aim(const Corner& corner) {
#pragma unroll
    for (int round = 0; round < Unit::kPerThread; ++round) {
      const Unit unit(round);
      const int image = corner.image + unit.image;
      const int y = corner.y * P::kStrideY - P::kPadTop + unit.down();
      const int x = corner.x * P::kStrideX - P::kPadLeft + unit.across();
      const bool exists =
          (P::kImages % P::kTileImages == 0 || image < P::kImages) && inside(y, P::kHeight) && inside(x, P::kWidth);
      const Index offset = static_cast<Index>(image) * P::kImageStride + static_cast<Index>(y) * P::kRowStride +
                           static_cast<Index>(x) * P::kPixelStride + unit.channel;
      Copy& copy = copies_[round];
      copy = {input_ + (exists ? offset : 0), unit.bytes(), exists ? 16 : 0};
      if constexpr (P::kTileStep == 0 && Unit::kPerThread <= kMostSettled) {
        ptx::settle(copy.from);
        ptx::settle(copy.to);
        ptx::settle(copy.bytes);
      }
    }
  }

  FOVEAL_DEVICE void load(char* patch, int chunk, Step& /*step*/) const {
#pragma unroll
    for (int round = 0; round < Unit::kPerThread; ++round) {
      const Copy& copy = copies_[round];
      int bytes = copy.bytes;
      if constexpr (P::kChannels % P::kChunk != 0) {
        bytes = least(bytes, greatest(P::kChannels - chunk * P::kChunk - Unit(round).channel, 0) * 2);
      }
      if (Unit::exists(round)) copy_async(patch + copy.to, copy.from + chunk * P::kChunk, bytes);
    }
  }

 private:
  using Unit = PatchUnit<P>;
  using Index = typename P::Index;
  static constexpr int kMostSettled = 10;  // each takes four registers

  struct Copy {
    const Half* from;
    int to;
    int bytes;  // 0 in the padding
  };

  const Half* input_;
  Copy copies_[Unit::kPerThread];
};

/// Gathers patches element by element, from FP16 or FP32 with any strides.
template <class P>
class GatherLoader {
 public:
  FOVEAL_DEVICE explicit GatherLoader(const typename P::Input* input) : input_(input) {}
  FOVEAL_DEVICE void aim(const Corner& corner) { corner_ = corner; }

  FOVEAL_DEVICE void load(char* patch, int chunk, Step& step) const {
    constexpr int kTogether = least(Unit::kPerThread, 6);
#pragma unroll 1
    for (int first = 0; first < Unit::kPerThread; first += kTogether) {
      float values[kTogether][8];
#pragma unroll
      for (int i = 0; i < kTogether; ++i) gather(first + i, chunk, values[i]);
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        Words words;
#pragma unroll
        for (int w = 0; w < 4; ++w) words.at[w] = step.pack_finite(values[i][2 * w], values[i][2 * w + 1]);
        if (Unit::exists(first + i)) *reinterpret_cast<Words*>(patch + Unit(first + i).bytes()) = words;
      }
    }
  }

 private:
  using Unit = PatchUnit<P>;
  using Index = typename P::Index;

  FOVEAL_DEVICE void gather(int round, int chunk, float (&values)[8]) const {
    constexpr int kChannelsPerPixel = P::kFold != 0 ? P::kFold : 8;
    const Unit unit(round);
    const int image = corner_.image + unit.image;
    const int y = corner_.y * P::kStrideY - P::kPadTop + unit.down();
    const int x = corner_.x * P::kStrideX - P::kPadLeft + unit.across() * (8 / kChannelsPerPixel);
    const int channel = P::kFold != 0 ? 0 : chunk * P::kChunk + unit.channel;
    const bool row_exists = Unit::exists(round) && image < P::kImages && inside(y, P::kHeight);
    const auto* first =
        input_ + (static_cast<Index>(image) * P::kImageStride + static_cast<Index>(y) * P::kRowStride +
                  static_cast<Index>(x) * P::kPixelStride + static_cast<Index>(channel) * P::kChannelStride);
#pragma unroll
    for (int e = 0; e < 8; ++e) {
      const int dx = e / kChannelsPerPixel;
      const int dc = e % kChannelsPerPixel;
      const bool exists = row_exists && inside(x + dx, P::kWidth) && channel + dc < P::kChannels;
      values[e] =
          exists ? widen(first[static_cast<Index>(dx) * P::kPixelStride + static_cast<Index>(dc) * P::kChannelStride])
                 : 0.0F;
    }
  }

  const typename P::Input* input_;
  Corner corner_;
};

}  // namespace foveal::kernels
