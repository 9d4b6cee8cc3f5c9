#pragma once

#include <vector>

#include "backend/cpu/kernel.h"

namespace foveal::backend::cpu {

/// The two passes of ir/portable/antialias.h. Its memory follows the frames' size, so it grows to the largest met.
class Antialiaser {
 public:
  /// Filters along the rows, for this part of the fitted frame.
  void begin(const Routines& routines, Team& team, const portable::FittedFrame& frame, Interval columns, Interval rows,
             bool cubic);
  /// Filters along the columns, for row `y` of the fitted frame. `words` has room for a vector more than the row.
  /// Threads may call it side by side.
  void finish_row(const Routines& routines, int64_t y, int32_t* words) const;

 private:
  /// The footprints of the fitted positions along one axis.
  struct Axis {
    void set(Interval fitted, int fitted_size, int size, bool cubic);
    std::span<const int32_t> weights_of(size_t i) const {
      return std::span(weights).subspan(ends[i], ends[i + 1] - ends[i]);
    }

    Interval shown;
    Interval read;                ///< the source positions that they cover
    std::vector<int64_t> firsts;  ///< from `read.first`
    std::vector<size_t> ends;     ///< in `weights`, after a 0
    std::vector<int32_t> weights;
  };

  void filter_band(const Routines& routines, const portable::FittedFrame& frame, int64_t first_row, int32_t* band);

  Axis across_;
  Axis down_;
  std::vector<int32_t> bands_;  ///< one for each thread
  std::vector<int32_t> narrowed_;
};

}  // namespace foveal::backend::cpu
