#include "image/jpeg_samples.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

// clang-format off
#include <jpeglib.h>
// clang-format on

namespace foveal::test {
namespace {

unsigned scramble(unsigned value) { return (value * 2654435761U ^ value >> 7) * 2246822519U >> 24; }

void write_orientation(jpeg_compress_struct& info, int orientation) {
  std::vector<JOCTET> exif = {'E', 'x', 'i', 'f', 0,    0, 'M', 'M', 0, 42, 0, 0, 0,
                              8,   0,   1,   1,   0x12, 0, 3,   0,   0, 0,  1, 0};
  exif.push_back(static_cast<JOCTET>(orientation));
  exif.resize(exif.size() + 6);
  jpeg_write_marker(&info, JPEG_APP0 + 1, exif.data(), static_cast<unsigned>(exif.size()));
}

}  // namespace

std::string make_jpeg(const JpegRecipe& recipe) {
  using Colours = JpegRecipe::Colours;
  jpeg_error_mgr errors = {};
  jpeg_compress_struct info = {};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &bytes, &size);

  const unsigned channels = recipe.colours == Colours::cmyk ? 4 : 3;
  info.image_width = static_cast<JDIMENSION>(recipe.width);
  info.image_height = static_cast<JDIMENSION>(recipe.height);
  info.input_components = static_cast<int>(channels);
  info.in_color_space = recipe.colours == Colours::cmyk ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, 90, TRUE);
  if (recipe.colours == Colours::grey) jpeg_set_colorspace(&info, JCS_GRAYSCALE);
  if (recipe.colours == Colours::rgb) jpeg_set_colorspace(&info, JCS_RGB);
  if (recipe.colours == Colours::ycbcr) {
    info.comp_info[0].h_samp_factor = recipe.luma_across;
    info.comp_info[0].v_samp_factor = recipe.luma_down;
  }
  if (recipe.progressive) jpeg_simple_progression(&info);
  info.restart_interval = static_cast<unsigned>(recipe.restart_interval);
  info.optimize_coding = recipe.fitted_tables ? TRUE : FALSE;

  jpeg_start_compress(&info, TRUE);
  if (recipe.orientation != 0) write_orientation(info, recipe.orientation);
  std::vector<JSAMPLE> row(size_t{info.image_width} * channels);
  for (unsigned y = 0; y < info.image_height; ++y) {
    for (unsigned i = 0; i < row.size(); ++i) {
      const unsigned patch = (static_cast<unsigned>(recipe.seed) * 997 + y / 19) * 997 + i / channels / 23;
      row[i] = static_cast<JSAMPLE>(scramble(patch * 4 + i % channels) * 7 / 8 + scramble(y * 65599 + i) / 8);
    }
    JSAMPROW start = row.data();
    jpeg_write_scanlines(&info, &start, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

}  // namespace foveal::test
