#include "backend/cpu/frame_rows.h"

#include <bit>
#include <cstring>

namespace foveal::backend::cpu {
namespace {

using portable::FittedFrame;
using portable::Taps;
using Columns = std::span<const int64_t>;

static_assert(std::endian::native == std::endian::little, "Blend takes a pixel's first byte as a word's lowest");

template <class Sample>
void pick(const unsigned char* row, Columns offsets, int32_t* words) {
  for (size_t i = 0; i < offsets.size(); ++i) {
    Sample sample;
    std::memcpy(&sample, row + offsets[i], sizeof(sample));
    words[i] = sample;
  }
}

void pick_triples(const unsigned char* row, Columns offsets, int32_t* words) {
  for (size_t i = 0; i < offsets.size(); ++i) {
    const unsigned char* pixel = row + offsets[i];
    words[i] = pixel[0] | pixel[1] << 8 | pixel[2] << 16;
  }
}

void pick_pixels(const FittedFrame& frame, const unsigned char* row, Columns offsets, int32_t* words) {
  if (frame.pixel_bytes == 1) return pick<uint8_t>(row, offsets, words);
  if (frame.pixel_bytes == 4) return pick<int32_t>(row, offsets, words);
  // Three bytes are read as a word, except where that might pass the end of the frame.
  size_t whole = frame.turn == 0 ? offsets.size() : 0;
  while (whole > 0 && offsets[whole - 1] == int64_t{frame.width - 1} * 3) --whole;
  pick<int32_t>(row, offsets.first(whole), words);
  pick_triples(row, offsets.subspan(whole), words + whole);
}

}  // namespace

FrameRows::FrameRows(const Routines& routines, int64_t width, ScratchLayout& shared, ScratchLayout& own)
    : routines_(routines),
      right_has_weight_(shared.reserve<bool>(1)),
      cb_(own.reserve<int32_t>(width)),
      cr_(own.reserve<int32_t>(width)) {
  for (size_t side = 0; side < 2; ++side) {
    sides_[side] = {shared.reserve<int64_t>(width), shared.reserve<int64_t>(width), shared.reserve<int32_t>(width)};
    for (auto& row : corners_) row[side] = own.reserve<int32_t>(width);
  }
}

void FrameRows::begin(const FittedFrame& frame, std::byte* shared) const {
  bool right_has_weight = false;
  for (int x = 0; x < frame.fitted_width; ++x) {
    const auto note = [&](const Side& side, int position, int weight) {
      const portable::Offsets offsets = portable::offsets_of(frame, position, true);
      side.pixel_offsets.in(shared)[x] = offsets.pixel;
      side.chroma_offsets.in(shared)[x] = offsets.chroma;
      side.weights.in(shared)[x] = weight;
    };
    const Taps across = portable::taps(x, frame.step_x, frame.width, true);
    note(sides_[0], across.first, across.first_weight);
    note(sides_[1], across.second, across.second_weight);
    right_has_weight = right_has_weight || across.second_weight != 0;
  }
  *right_has_weight_.in(shared) = right_has_weight;
}

Blend FrameRows::gather(const FittedFrame& frame, int y, std::byte* shared, std::byte* own) const {
  const Taps down = portable::taps(y, frame.step_y, frame.height, false);
  Blend job{.pixels = frame.fitted_width,
            .column_weights = {sides_[0].weights.in(shared), sides_[1].weights.in(shared)},
            .row_weights = {down.first_weight, down.second_weight},
            .offsets = {frame.red, frame.green, frame.blue}};
  for (size_t row = 0; row < 2; ++row) {
    if (row == 1 && down.second == down.first) {
      job.corners[1] = job.corners[0];
      break;
    }
    const portable::Offsets offsets = portable::offsets_of(frame, row == 0 ? down.first : down.second, false);
    int32_t* left = corners_[row][0].in(own);
    int32_t* right = *right_has_weight_.in(shared) ? corners_[row][1].in(own) : left;
    fetch(frame, offsets, sides_[0], shared, own, left);
    if (right != left) fetch(frame, offsets, sides_[1], shared, own, right);
    job.corners[row] = {left, right};
  }
  return job;
}

void FrameRows::fetch(const FittedFrame& frame, const portable::Offsets& row, const Side& side, std::byte* shared,
                      std::byte* own, int32_t* words) const {
  const auto count = static_cast<size_t>(frame.fitted_width);
  const Columns pixels(side.pixel_offsets.in(shared), count);
  if (frame.cb == nullptr) return pick_pixels(frame, frame.data + row.pixel, pixels, words);

  const Columns chroma(side.chroma_offsets.in(shared), count);
  const auto pick_samples = frame.bits == 8 ? pick<uint8_t> : pick<uint16_t>;
  pick_samples(frame.data + row.pixel, pixels, words);
  pick_samples(frame.cb + row.chroma, chroma, cb_.in(own));
  pick_samples(frame.cr + row.chroma, chroma, cr_.in(own));
  routines_.convert_yuv(frame, {frame.fitted_width, words, cb_.in(own), cr_.in(own)});
}

}  // namespace foveal::backend::cpu
