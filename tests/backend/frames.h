#pragma once

#include "backend/guarded.h"
#include "support/random.h"

namespace foveal::test {

struct FrameSpec {
  int width = 1;
  int height = 1;
  PixelFormat format = PixelFormat::rgb;
  int slack = 0;  ///< bytes between a row's end and the next row
};

/// Frames of random pixels, on the host for the evaluator and in a backend's memory for its call.
class Frames {
 public:
  Frames(const backend::Backend& backend, Random& random, const std::vector<FrameSpec>& specs,
         Memory memory = Memory::host) {
    for (const auto& [width, height, format, slack] : specs) {
      const int64_t row = int64_t{width} * bytes_per_pixel(format);
      // The last row has no slack, as in a crop at a picture's corner. Nor is a crop aligned.
      const Tensor& pixels = pixels_.emplace_back(random.integers(DType::u8, {(row + slack) * height - slack}, 0, 255));
      const Guarded& copy =
          copies_.emplace_back(Guarded::holding(backend, {pixels.data(), pixels.byte_size()}, memory, slack % 4));
      on_host_.push_back({reinterpret_cast<const uint8_t*>(pixels.data()), width, height, row + slack, format});
      placed_.push_back({reinterpret_cast<const uint8_t*>(copy.data()), width, height, row + slack, format, memory});
    }
  }

  std::span<const FrameView> on_host() const { return on_host_; }
  std::span<const FrameView> placed() const { return placed_; }

 private:
  std::vector<Tensor> pixels_;
  std::vector<Guarded> copies_;
  std::vector<FrameView> on_host_;
  std::vector<FrameView> placed_;
};

}  // namespace foveal::test
