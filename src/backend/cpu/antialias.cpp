#include "backend/cpu/antialias.h"

#include "backend/cpu/frame_rows.h"

namespace foveal::backend::cpu {
namespace {

/// The first pass takes this many rows and lays them side by side, so that it too weighs whole vectors.
constexpr int64_t kBandRows = kMaxLanes;

void grow_to(std::vector<int32_t>& words, int64_t count) {
  if (std::ssize(words) < count) words.resize(static_cast<size_t>(count));
}

}  // namespace

void Antialiaser::Axis::set(Interval fitted, int fitted_size, int size, bool cubic) {
  shown = fitted;
  firsts.clear();
  ends.assign(1, 0);
  weights.clear();
  for (int64_t i = fitted.first; i < fitted.end; ++i) {
    const portable::Footprint footprint = portable::footprint_of(static_cast<int>(i), fitted_size, size, cubic);
    if (i == fitted.first) read.first = footprint.first;
    read.end = int64_t{footprint.first} + footprint.count;
    firsts.push_back(footprint.first - read.first);
    for (int tap = 0; tap < footprint.count; ++tap) weights.push_back(portable::weight_of(footprint, tap, cubic));
    ends.push_back(weights.size());
  }
}

void Antialiaser::begin(const Routines& routines, Team& team, const portable::FittedFrame& frame, Interval columns,
                        Interval rows, bool cubic) {
  across_.set(columns, frame.fitted_width, frame.width, cubic);
  down_.set(rows, frame.fitted_height, frame.height, cubic);
  const int64_t band_words = across_.read.size() * kBandRows;
  grow_to(bands_, band_words * team.size());
  grow_to(narrowed_, down_.read.size() * columns.size() + kMaxLanes);
  share_out(team, ceil_div(down_.read.size(), kBandRows), 2 * band_words, [&](Interval bands, int seat) {
    for (int64_t band = bands.first; band < bands.end; ++band) {
      filter_band(routines, frame, band * kBandRows, bands_.data() + seat * band_words);
    }
  });
}

void Antialiaser::filter_band(const Routines& routines, const portable::FittedFrame& frame, int64_t first_row,
                              int32_t* band) {
  const auto rows = static_cast<size_t>(std::min(kBandRows, down_.read.size() - first_row));
  std::array<int64_t, kBandRows> pixel_offsets{};
  std::array<int64_t, kBandRows> chroma_offsets{};
  for (size_t row = 0; row < rows; ++row) {
    const auto y = static_cast<int>(down_.read.first + first_row + static_cast<int64_t>(row));
    const portable::Offsets offsets = portable::offsets_of(frame, y, false);
    pixel_offsets[row] = offsets.pixel;
    chroma_offsets[row] = offsets.chroma;
  }
  const LineOffsets line = {std::span(pixel_offsets).first(rows), std::span(chroma_offsets).first(rows)};
  std::array<int32_t, kBandRows> cb{};
  std::array<int32_t, kBandRows> cr{};
  for (int64_t x = 0; x < across_.read.size(); ++x) {
    const portable::Offsets column = portable::offsets_of(frame, static_cast<int>(across_.read.first + x), true);
    fetch_line(routines, frame, column, line, band + x * kBandRows, {cb.data(), cr.data()});
  }

  const size_t width = across_.firsts.size();
  int32_t* to = narrowed_.data() + static_cast<size_t>(first_row) * width;
  std::array<int32_t, kBandRows> column{};
  for (size_t x = 0; x < width; ++x) {
    routines.weigh_lines(band + across_.firsts[x] * kBandRows, kBandRows, across_.weights_of(x), kBandRows,
                         column.data());
    for (size_t row = 0; row < rows; ++row) to[row * width + x] = column[row];
  }
}

void Antialiaser::finish_row(const Routines& routines, int64_t y, int32_t* words) const {
  const auto row = static_cast<size_t>(y - down_.shown.first);
  const int64_t width = across_.shown.size();
  routines.weigh_lines(narrowed_.data() + down_.firsts[row] * width, width, down_.weights_of(row), width, words);
}

}  // namespace foveal::backend::cpu
