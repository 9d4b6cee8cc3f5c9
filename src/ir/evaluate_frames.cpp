#include "ir/evaluate_frames.h"

#include <algorithm>

#include "ir/portable/antialias.h"

namespace foveal::ir {
namespace {

portable::Rgb frame_pixel(const portable::FittedFrame& frame, int x, int y) {
  const portable::Offsets column = portable::offsets_of(frame, x, true);
  const portable::Offsets row = portable::offsets_of(frame, y, false);
  if (frame.cb == nullptr) return portable::Interleaved::at(frame, column, row);
  return (frame.bits == 8 ? portable::Yuv<uint8_t>::at : portable::Yuv<uint16_t>::at)(frame, column, row);
}

portable::Rgb antialiased_pixel(const portable::FittedFrame& frame, const Resample& resample, int x, int y) {
  x -= frame.left;
  y -= frame.top;
  if (x < 0 || x >= frame.fitted_width || y < 0 || y >= frame.fitted_height) {
    return {resample.padding, resample.padding, resample.padding};
  }
  const bool cubic = resample.filter == Filter::antialias_cubic;
  const auto weigh = [cubic](const portable::Footprint& footprint, const auto& pixel_at) {
    portable::WeightedSum sum;
    for (int tap = 0; tap < footprint.count; ++tap) {
      portable::add(sum, pixel_at(footprint.first + tap), portable::weight_of(footprint, tap, cubic));
    }
    return portable::pixel_of(sum);
  };
  const portable::Footprint across = portable::footprint_of(x, frame.fitted_width, frame.width, cubic);
  return weigh(portable::footprint_of(y, frame.fitted_height, frame.height, cubic),
               [&](int row) { return weigh(across, [&](int column) { return frame_pixel(frame, column, row); }); });
}

}  // namespace

void evaluate_resample(const Resample& resample, const CallData& call, Tensor& pixels, Tensor& back_maps) {
  const auto channels = static_cast<int>(pixels.shape()[1]);
  const auto height = static_cast<int>(pixels.shape()[2]);
  const auto width = static_cast<int>(pixels.shape()[3]);
  const portable::Normalisation normalisation = normalisation_of(resample);
  for (int64_t n = 0; n < pixels.shape()[0]; ++n) {
    const auto slot = static_cast<size_t>(n);
    const auto frame = fit_slot(call.frames, slot, resample, width, height);
    std::memcpy(back_maps.data() + slot * sizeof(frame.back), &frame.back, sizeof(frame.back));
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        std::array<float, 3> values{};
        if (resample.filter == Filter::linear) {
          portable::resample_pixel(frame, normalisation, x, y, channels, values.data());
        } else {
          portable::normalise(antialiased_pixel(frame, resample, x, y), normalisation, channels, values.data());
        }
        for (int c = 0; c < channels; ++c) {
          pixels.set_real(((n * channels + c) * height + y) * width + x, values.at(static_cast<size_t>(c)));
        }
      }
    }
  }
}

}  // namespace foveal::ir
