#include "image/text.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/utf8.h"

// stb_truetype trusts its input, so it is given only the built-in font.
#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>

namespace foveal::image {

extern const unsigned char kLabelFont[];

namespace {

const stbtt_fontinfo* font() {
  static const stbtt_fontinfo info = [] {
    stbtt_fontinfo opened = {};
    ensure(stbtt_InitFont(&opened, kLabelFont, 0) != 0, "the built-in font is TrueType");
    return opened;
  }();
  return &info;
}

/// 0, the font's empty box, for what it lacks.
int take_glyph(std::string_view& text) {
  const auto code = take_code_point(text);
  return code ? stbtt_FindGlyphIndex(font(), static_cast<int>(*code)) : 0;
}

/// Glyphs may overlap, and stb_truetype would overwrite a neighbour's edge.
void add_glyph(TextMask& mask, int glyph, float scale, float pen, int baseline) {
  const float whole = std::floor(pen);
  int width = 0;
  int height = 0;
  int left = 0;
  int top = 0;
  uint8_t* bitmap =
      stbtt_GetGlyphBitmapSubpixel(font(), scale, scale, pen - whole, 0, glyph, &width, &height, &left, &top);
  if (bitmap == nullptr) return;
  left += static_cast<int>(whole);
  top += baseline;
  for (int y = std::max(top, 0); y < std::min(top + height, mask.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + width, mask.width); ++x) {
      uint8_t& coverage = mask.coverage[static_cast<size_t>(y) * mask.width + x];
      coverage = std::max(coverage, bitmap[(y - top) * width + x - left]);
    }
  }
  stbtt_FreeBitmap(bitmap, nullptr);
}

}  // namespace

bool can_draw(std::string_view text) {
  while (!text.empty()) {
    if (take_glyph(text) == 0) return false;
  }
  return true;
}

TextMask render_text(std::string_view text, int height, int max_width) {
  struct Placed {
    int glyph;
    float pen;
  };
  const float scale = stbtt_ScaleForPixelHeight(font(), static_cast<float>(height));
  std::vector<Placed> line;
  float pen = 0;
  while (!text.empty()) {
    const int glyph = take_glyph(text);
    int advance = 0;
    stbtt_GetGlyphHMetrics(font(), glyph, &advance, nullptr);
    const float next = pen + static_cast<float>(advance) * scale;
    if (next > static_cast<float>(max_width)) break;
    line.push_back({glyph, pen});
    pen = next;
  }

  int ascent = 0;
  stbtt_GetFontVMetrics(font(), &ascent, nullptr, nullptr);
  const auto baseline = static_cast<int>(std::lround(static_cast<float>(ascent) * scale));
  TextMask mask = {static_cast<int>(std::ceil(pen)), height, {}};
  mask.coverage.resize(static_cast<size_t>(mask.width) * height);
  for (const Placed& placed : line) add_glyph(mask, placed.glyph, scale, placed.pen, baseline);
  return mask;
}

}  // namespace foveal::image
