#include "ir/evaluate_frames.h"

#include <algorithm>

#include <algorithm>

namespace foveal::ir {

void evaluate_resample(const Resample& resample, const CallData& call, Tensor& pixels, Tensor& back_maps) {
  const auto channels = static_cast<int>(pixels.shape()[1]);
  const auto height = static_cast<int>(pixels.shape()[2]);
  const auto width = static_cast<int>(pixels.shape()[3]);
  const portable::Normalisation normalisation = normalisation_of(resample);
  for (int64_t n = 0; n < pixels.shape()[0]; ++n) {
    const auto slot = static_cast<size_t>(n);
    const auto frame = call.frames.empty() ? portable::FittedFrame{}
                                           : fit_frame(call.frames[std::min(slot, call.frames.size() - 1)],
                                                       resample.fit, width, height);
    std::memcpy(back_maps.data() + slot * sizeof(frame.back), &frame.back, sizeof(frame.back));
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        std::array<float, 3> values{};
        portable::resample_pixel(frame, normalisation, x, y, channels, values.data());
        for (int c = 0; c < channels; ++c) {
          pixels.set_real(((n * channels + c) * height + y) * width + x, values.at(static_cast<size_t>(c)));
        }
      }
    }
  }
}

}  // namespace foveal::ir
