#pragma once

#include <string>

namespace foveal::test {

struct JpegRecipe {
  enum class Colours { ycbcr, grey, rgb, cmyk };

  int width = 200;
  int height = 120;
  int seed = 0;
  Colours colours = Colours::ycbcr;
  int luma_across = 2;  ///< samples for one of chroma
  int luma_down = 2;
  int restart_interval = 0;
  int orientation = 0;  ///< for an EXIF segment, if not 0
  bool progressive = false;
  bool fitted_tables = false;
};

/// Patches of strong colours under a little noise, so that both the chroma's edges and the inverse DCT show.
std::string make_jpeg(const JpegRecipe& recipe);

}  // namespace foveal::test
