#pragma once

#include "backend/cpu/kernel.h"
#include "backend/cpu/simd/routines.h"
#include "ir/portable/resample.h"

namespace foveal::backend::cpu {

/// Fetches the four neighbours of each pixel in a row of a fitted frame, as RGB, for the routines that blend them.
/// The columns' taps are worked out once per frame, in scratch memory that threads share.
class FrameRows {
 public:
  /// For rows of up to `width` fitted pixels.
  FrameRows(const Routines& routines, int64_t width, ScratchLayout& shared, ScratchLayout& own);

  void begin(const portable::FittedFrame& frame, std::byte* shared) const;
  /// Fills in the pixels, corners, weights and offsets, the last in the order of RGB.
  Blend gather(const portable::FittedFrame& frame, int y, std::byte* shared, std::byte* own) const;

 private:
  /// Of each column's left or right neighbour.
  struct Side {
    Slot<int64_t> pixel_offsets;
    Slot<int64_t> chroma_offsets;
    Slot<int32_t> weights;
  };

  void fetch(const portable::FittedFrame& frame, const portable::Offsets& row, const Side& side, std::byte* shared,
             std::byte* own, int32_t* words) const;

  const Routines& routines_;
  std::array<Side, 2> sides_;
  Slot<bool> right_has_weight_;
  std::array<std::array<Slot<int32_t>, 2>, 2> corners_;
  Slot<int32_t> cb_;
  Slot<int32_t> cr_;
};

}  // namespace foveal::backend::cpu
