#pragma once

#include "backend/cpu/kernel.h"
#include "backend/cpu/simd/routines.h"
#include "ir/portable/resample.h"

namespace foveal::backend::cpu {

/// Of the pixels along a row or a column, in ascending or descending order.
struct LineOffsets {
  std::span<const int64_t> pixel;
  std::span<const int64_t> chroma;
};

/// Reads the pixels of the line that starts at `start`, a word each, with the frame's own offsets for red, green and
/// blue. `words` and the two arrays of `chroma`, which are scratch memory, are padded to a vector.
void fetch_line(const Routines& routines, const portable::FittedFrame& frame, const portable::Offsets& start,
                const LineOffsets& line, int32_t* words, const std::array<int32_t*, 2>& chroma);

/// Fetches the four neighbours of each pixel in a row of a fitted frame, as RGB, for the routines that blend them.
/// The columns' taps are worked out once per frame, in scratch memory that threads share.
class FrameRows {
 public:
  /// For rows of up to `width` fitted pixels.
  FrameRows(const Routines& routines, int64_t width, ScratchLayout& shared, ScratchLayout& own);

  /// For these columns of the fitted frame.
  void begin(const portable::FittedFrame& frame, Interval columns, std::byte* shared) const;
  /// Fills in the pixels, corners, weights and offsets, the last in the order of RGB.
  Blend gather(const portable::FittedFrame& frame, int y, std::byte* shared, std::byte* own) const;

 private:
  /// Of each column's left or right neighbour.
  struct Side {
    Slot<int64_t> pixel_offsets;
    Slot<int64_t> chroma_offsets;
    Slot<int32_t> weights;
  };

  struct Summary {
    size_t pixels;
    bool right_has_weight;
  };

  const Routines& routines_;
  std::array<Side, 2> sides_;
  Slot<Summary> summary_;
  std::array<std::array<Slot<int32_t>, 2>, 2> corners_;
  Slot<int32_t> cb_;
  Slot<int32_t> cr_;
};

}  // namespace foveal::backend::cpu
