#include "image/jpeg_tail.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace foveal::image {
namespace {

using Bytes = std::span<const uint8_t>;

class Bits {
 public:
  explicit Bits(Bytes stuffed) {
    bytes_.reserve(stuffed.size() + 3);
    for (size_t i = 0; i < stuffed.size(); i += stuffed[i] == 0xff ? 2 : 1) bytes_.push_back(stuffed[i]);
    end_ = bytes_.size() * 8;
    bytes_.insert(bytes_.end(), 3, 0xff);
  }

  bool overrun() const { return at_ > end_; }
  /// The last byte is filled up with ones, and no code consists of those.
  bool only_padding_left() const { return !overrun() && end_ - at_ < 8 && next16() == 0xffff; }

  /// Not after an overrun.
  unsigned next16() const {
    const uint8_t* from = &bytes_[at_ / 8];
    return static_cast<unsigned>(from[0] << 16 | from[1] << 8 | from[2]) >> (8 - at_ % 8) & 0xffff;
  }
  void skip(size_t count) { at_ += count; }

 private:
  std::vector<uint8_t> bytes_;
  size_t end_ = 0;
  size_t at_ = 0;
};

class Code {
 public:
  explicit Code(Bytes table) : symbols_(table.subspan(16)) {
    for (size_t length = 1; length <= 16; ++length) {
      ends_[length] = ends_[length - 1] + (unsigned{table[length - 1]} << (16 - length));
      symbols_up_to_[length] = symbols_up_to_[length - 1] + table[length - 1];
    }
  }

  /// Passes over a code and the value after it, and gives its symbol. Bits that are no code count as the end of a
  /// block.
  int take(Bits& bits) const {
    const unsigned next = bits.next16();
    size_t length = 1;
    for (size_t i = 1; i < 16; ++i) length += next >= ends_[i] ? 1 : 0;
    const int symbol =
        next < ends_[16] ? symbols_[symbols_up_to_[length - 1] + ((next - ends_[length - 1]) >> (16 - length))] : 0;
    bits.skip(length + static_cast<size_t>(symbol & 15));
    return symbol;
  }

 private:
  Bytes symbols_;
  std::array<unsigned, 17> ends_ = {};  ///< for each length, the first 16 bits that begin with a longer code
  std::array<unsigned, 17> symbols_up_to_ = {};
};

struct BlockCodes {
  Code dc;
  Code ac;
};

/// Nothing where the data ends inside a unit.
std::optional<int64_t> count_units(Bytes data, std::span<const BlockCodes> unit) {
  constexpr int kSixteenZeros = 0xf0;
  Bits bits(data);
  int64_t units = 0;
  for (; !bits.only_padding_left(); ++units) {
    for (const BlockCodes& block : unit) {
      block.dc.take(bits);
      for (int coefficient = 1; coefficient < 64 && !bits.overrun();) {
        const int symbol = block.ac.take(bits);
        coefficient += (symbol & 15) != 0 || symbol == kSixteenZeros ? (symbol >> 4) + 1 : 64;
      }
      if (bits.overrun()) return std::nullopt;
    }
  }
  return units;
}

}  // namespace

bool ends_with_whole_unit(Bytes data, std::span<const BlockTables> unit, int64_t units) {
  std::vector<BlockCodes> codes;
  for (const BlockTables& block : unit) codes.push_back({Code(block.dc), Code(block.ac)});
  // A flat area repeats its codes, and can keep a decoder out of step for as long as it lasts.
  for (const size_t tail : {1U << 8, 1U << 10, 1U << 12, 1U << 14, 1U << 16}) {
    if (data.size() <= tail) return count_units(data, codes) == units;
    if (count_units(data.last(tail), codes)) return true;
  }
  return false;
}

}  // namespace foveal::image
