#pragma once

#include <cstdint>
#include <vector>

namespace foveal::passes {

/// Which steps have certainly ended before which others begin.
class Precedence {
 public:
  explicit Precedence(size_t steps) : words_((steps + 63) / 64), bits_(steps * words_) {}

  bool before(int earlier, int later) const {
    return ((bits_[row(later) + static_cast<size_t>(earlier) / 64] >> (earlier % 64)) & 1U) != 0;
  }

  /// All of `earlier`'s own predecessors must be known.
  void add(int earlier, int later) {
    for (size_t word = 0; word < words_; ++word) bits_[row(later) + word] |= bits_[row(earlier) + word];
    bits_[row(later) + static_cast<size_t>(earlier) / 64] |= uint64_t{1} << (earlier % 64);
  }

 private:
  size_t row(int step) const { return static_cast<size_t>(step) * words_; }

  size_t words_;
  std::vector<uint64_t> bits_;
};

}  // namespace foveal::passes
