#pragma once

#include "ir/plan.h"

namespace foveal::backend::cuda {

/// Lays out parts of one allocation. The driver rounds large allocations up to 2 MB, so many would waste memory.
class Block {
 public:
  /// Returns the part's offset.
  size_t reserve(size_t part) {
    return std::exchange(bytes_,
                         bytes_ + static_cast<size_t>(round_up(static_cast<int64_t>(part), ir::kArenaAlignment)));
  }
  size_t bytes() const { return bytes_; }

 private:
  size_t bytes_ = 0;
};

}  // namespace foveal::backend::cuda
