#include "base/utf8.h"

#include <array>
#include <bit>
#include <cstdint>

namespace foveal {

std::optional<char32_t> take_code_point(std::string_view& text) {
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const std::string_view whole = text;
  text.remove_prefix(1);
  const auto lead = static_cast<uint8_t>(whole.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return lead;
  if (length == 1 || length > 4 || length > whole.size()) return std::nullopt;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : whole.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | static_cast<char32_t>(next & 0x3f);
  }
  if (code < kSmallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return std::nullopt;
  text = whole.substr(length);
  return code;
}

}  // namespace foveal
