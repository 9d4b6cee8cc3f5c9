#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace foveal::image {

/// How much of each pixel a line of text covers, from 0 to 255, row by row.
struct TextMask {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> coverage;
};

/// Whether the built-in font has every character of this UTF-8 text.
bool can_draw(std::string_view text);

/// Sets one line of `height` pixels from left to right, as far as it fits in `max_width`.
TextMask render_text(std::string_view text, int height, int max_width);

}  // namespace foveal::image
