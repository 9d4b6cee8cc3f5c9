// Masks: the regions of an image's detections are cut into tiles, which its blocks take in turn. A block computes the
// cells below a tile into shared memory, and then each thread one word. So the work follows the area of the boxes.
#pragma once

#include "backend/cuda/kernels/common.cuh"
#include "ir/portable/masks.h"

namespace foveal::kernels {

template <class P, class Pointers>
class MaskTiles {
 public:
  static constexpr int kTileWords = 2;
  static constexpr int kTileWidth = kTileWords * portable::kMaskWordBits;
  static constexpr int kTileHeight = P::kThreads / kTileWords;
  static constexpr int kCellColumns = ceil_div(kTileWidth * P::kColumns, P::kWidth) + 2;
  static constexpr int kCellRows = ceil_div(kTileHeight * P::kRows, P::kHeight) + 2;

  using Cells = float[kCellRows][kCellColumns];

  FOVEAL_DEVICE MaskTiles(const Launch& launch, const Pointers& tensors, Cells& cells)
      : step_(launch), tensors_(tensors), cells_(cells), image_(blockIdx.x / P::kBlocksPerImage) {}

  FOVEAL_DEVICE void run() {
    step_.begin();
    step_.work_done();
    const auto* header = own<portable::DetectionsHeader>(P::kDetectionsSlot, 1 + P::kCapacity);
    const int count = least(static_cast<int>(header->count), P::kCapacity);
    unsigned* words = own<unsigned>(P::kOutputSlot, P::kWords);
    int tile = blockIdx.x % P::kBlocksPerImage;  // counted from the first of the detection at hand
    for (int row = 0; row < count; ++row) {
      const portable::Box box = own<portable::Box>(P::kBoxesSlot, P::kCapacity)[row];
      const portable::MaskRegion region = portable::mask_region(box, across(), down());
      const int tiles_across = ceil_div(region.x.count, kTileWidth);
      const int tiles = tiles_across * ceil_div(region.y.count, kTileHeight);
      for (; tile < tiles; tile += P::kBlocksPerImage) {
        fill(row, region, tile % tiles_across * kTileWidth, tile / tiles_across * kTileHeight, words);
      }
      tile -= tiles;
      words += region.words();
    }
    step_.end();
  }

 private:
  static FOVEAL_DEVICE portable::MaskAxis across() { return {P::kWidth, P::kColumns}; }
  static FOVEAL_DEVICE portable::MaskAxis down() { return {P::kHeight, P::kRows}; }

  template <class T>
  FOVEAL_DEVICE T* own(int slot, long long per_image) const {
    return tensors_.template get<T>(slot) + image_ * per_image;
  }

  FOVEAL_DEVICE float cell(int row, const portable::MaskRegion& region, int x, int y) const {
    if (x < region.x.first_cell || x >= region.x.end_cell || y < region.y.first_cell || y >= region.y.end_cell)
      return 0;
    const float* coefficients = own<float>(P::kCoefficientsSlot, P::kCapacity * P::kDepth) + row * P::kDepth;
    const float* prototypes =
        own<float>(P::kPrototypesSlot, P::kRows * P::kColumns * P::kDepth) + (y * P::kColumns + x) * P::kDepth;
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < P::kDepth; i += P::kVector) {
      const auto values = load_vector<P::kVector>(prototypes + i);
#pragma unroll
      for (int e = 0; e < P::kVector; ++e) sum += coefficients[i + e] * values[e];
    }
    if (!portable::is_finite(sum)) step_.report(Fault::not_a_number);
    return sum;
  }

  /// The tile whose first pixel is (`left`, `top`) within the region.
  FOVEAL_DEVICE void fill(int row, const portable::MaskRegion& region, int left, int top, unsigned* words) const {
    const int thread = threadIdx.x;
    const int first_x = portable::mask_taps(region.x.first + left, across()).before;
    const int first_y = portable::mask_taps(region.y.first + top, down()).before;
    for (int i = thread; i < kCellRows * kCellColumns; i += P::kThreads) {
      cells_[i / kCellColumns][i % kCellColumns] =
          cell(row, region, first_x + i % kCellColumns, first_y + i / kCellColumns);
    }
    __syncthreads();

    const int x = left + thread % kTileWords * portable::kMaskWordBits;
    const int y = top + thread / kTileWords;
    if (x < region.x.count && y < region.y.count) {
      const portable::MaskTaps rows = portable::mask_taps(region.y.first + y, down());
      const auto column = [&](int at) {
        return portable::blend(cells_[rows.before - first_y][at - first_x], cells_[rows.after - first_y][at - first_x],
                               rows.weight);
      };
      unsigned word = 0;
#pragma unroll 4
      for (int bit = 0; bit < least(portable::kMaskWordBits, region.x.count - x); ++bit) {
        const portable::MaskTaps taps = portable::mask_taps(region.x.first + x + bit, across());
        word |= (portable::blend(column(taps.before), column(taps.after), taps.weight) > 0 ? 1U : 0U) << bit;
      }
      words[y * region.pitch() + x / portable::kMaskWordBits] = word;
    }
    __syncthreads();
  }

  Step step_;
  const Pointers& tensors_;
  Cells& cells_;
  int image_;
};

template <class P, class Pointers>
FOVEAL_DEVICE void masks(const Launch& launch, const Pointers& tensors) {
  __shared__ typename MaskTiles<P, Pointers>::Cells cells;
  MaskTiles<P, Pointers>(launch, tensors, cells).run();
}

}  // namespace foveal::kernels
