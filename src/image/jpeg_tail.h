#pragma once

#include <cstdint>
#include <span>

namespace foveal::image {

/// A block's Huffman tables as a file has them: the 16 counts, then the symbols. They must be valid.
struct BlockTables {
  std::span<const uint8_t> dc;
  std::span<const uint8_t> ac;
};

/// Whether Huffman-coded data without markers ends where a minimum coded unit does. Data that was cut short and closed
/// with an end marker seldom does. `unit` has the tables for each block of a unit, and the data should hold `units`.
///
/// It reads only the last few hundred bytes, as a rule: started anywhere, a decoder soon falls into step with the
/// codes.
bool ends_with_whole_unit(std::span<const uint8_t> data, std::span<const BlockTables> unit, int64_t units);

}  // namespace foveal::image
