#include "backend/cpu/pixel_copy.h"

#include <cstring>
#include <vector>

#include "backend/cpu/frame_rows.h"

namespace foveal::backend::cpu {
namespace {

/// Each word's last byte is overwritten by the next pixel.
void write_triples(const int32_t* words, size_t count, uint8_t* to) {
  for (size_t x = 0; x + 1 < count; ++x) std::memcpy(to + 3 * x, words + x, 4);
  std::memcpy(to + 3 * (count - 1), words + count - 1, 3);
}

}  // namespace

void copy_pixels(const portable::FittedFrame& frame, PixelFormat format, uint8_t* to, int64_t pitch) {
  const Routines& routines = *supported_routines().front();
  ScratchLayout layout;
  const FrameRows rows(routines, frame.fitted_width, layout, layout);
  const Slot<int32_t> row = layout.reserve<int32_t>(frame.fitted_width);
  std::vector<std::byte> memory(static_cast<size_t>(layout.bytes));
  std::byte* scratch = memory.data();

  const auto width = static_cast<size_t>(frame.fitted_width);
  rows.begin(frame, {0, frame.fitted_width}, scratch);
  for (int y = 0; y < frame.fitted_height; ++y) {
    Blend job = rows.gather(frame, y, scratch, scratch);
    if (format == PixelFormat::bgr || format == PixelFormat::bgra) std::swap(job.offsets[0], job.offsets[2]);
    routines.blend_to_words(job, row.in(scratch));
    if (bytes_per_pixel(format) == 3) {
      write_triples(row.in(scratch), width, to + y * pitch);
    } else {
      std::memcpy(to + y * pitch, row.in(scratch), 4 * width);
    }
  }
}

}  // namespace foveal::backend::cpu
