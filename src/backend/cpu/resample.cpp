// Frames to the network's input, with the arithmetic of ir/portable/resample.h and its taps worked out only once.
#include <bit>

#include "backend/cpu/image.h"
#include "backend/cpu/kernels.h"

namespace foveal::backend::cpu {
namespace {

using portable::FittedFrame;
using portable::Taps;

class ResampleKernel final : public Kernel {
 public:
  ResampleKernel(const ir::Plan& plan, const ir::Op& op)
      : resample_(std::get<ir::Resample>(op.primitive)),
        output_(Image::of({plan, op.outputs[0]})),
        back_maps_(plan, op.outputs[1]),
        taps_(shared_.reserve<Taps>(output_.width)) {
    for (size_t c = 0; c < normalised_.size(); ++c) {
      for (size_t byte = 0; byte < normalised_[c].size(); ++byte) {
        normalised_[c][byte] = (static_cast<float>(byte) - resample_.mean[c]) / resample_.deviation[c];
      }
    }
  }

  std::string name() const override { return "bilinear resample"; }

  void run(const Workspace& workspace) const override {
    const auto frames = workspace.call.frames;
    if (std::ssize(frames) > output_.batch) {
      fail(ErrorKind::usage, "the call has {} frames, but the model was loaded for a batch of {}", frames.size(),
           output_.batch);
    }
    for (int64_t n = 0; n < output_.batch; ++n) {
      const FittedFrame frame = n < std::ssize(frames)
                                    ? ir::fit_frame(frames[static_cast<size_t>(n)], resample_.fit,
                                                    static_cast<int>(output_.width), static_cast<int>(output_.height))
                                    : FittedFrame{};
      float* back = workspace.data<float>(back_maps_) + n * back_maps_.strides[0];
      for (const float value : std::bit_cast<std::array<float, portable::kBackMapFloats>>(frame.back)) {
        *back = value;
        back += back_maps_.strides[1];
      }
      Taps* across = taps_.in(workspace.scratch);
      for (int x = 0; x < frame.fitted_width; ++x) across[x] = portable::taps(x, frame.step_x, frame.width, true);
      share_out(workspace.team, output_.height, 16 * output_.width, [&](Interval rows, int /*seat*/) {
        for (int64_t y = rows.first; y < rows.end; ++y) {
          float* row = output_.data(workspace) + output_.at(n, y, 0);
          if (output_.channels == 1) {
            run_row<1>(frame, across, static_cast<int>(y) - frame.top, row);
          } else {
            run_row<3>(frame, across, static_cast<int>(y) - frame.top, row);
          }
        }
      });
    }
  }

 private:
  /// `y` counts from the top of the fitted frame.
  template <int kChannels>
  void run_row(const FittedFrame frame, const Taps* across, int y, float* row) const {
    const int64_t pitch = output_.pixel_pitch;
    const size_t red_at = resample_.bgr ? 2 : 0;
    const auto put = [&](int64_t x, int red, int green, int blue) {
      const auto store = [&](size_t c, int byte) { (row + x * pitch)[c] = normalised_[c][static_cast<size_t>(byte)]; };
      if constexpr (kChannels == 1) {
        store(0, portable::luma(red, green, blue));
      } else {
        store(red_at, red);
        store(1, green);
        store(2 - red_at, blue);
      }
    };
    const int padding = resample_.padding;
    const int fitted = y >= 0 && y < frame.fitted_height ? frame.fitted_width : 0;
    for (int64_t x = 0; x < frame.left; ++x) put(x, padding, padding, padding);
    for (int64_t x = frame.left + fitted; x < output_.width; ++x) put(x, padding, padding, padding);
    if (fitted == 0) return;

    const Taps down = portable::taps(y, frame.step_y, frame.height, false);
    const unsigned char* upper = frame.data + down.first * frame.pitch;
    const unsigned char* lower = frame.data + down.second * frame.pitch;
    for (int x = 0; x < fitted; ++x) {
      const auto sample = [&](int at) {
        return portable::blend(upper + at, lower + at, frame.pixel_bytes, across[x], down);
      };
      put(frame.left + x, sample(frame.red), sample(frame.green), sample(frame.blue));
    }
  }

  ir::Resample resample_;
  Image output_;
  Operand back_maps_;
  Slot<Taps> taps_;
  std::array<std::array<float, 256>, 3> normalised_{};  ///< by channel and byte
};

}  // namespace

std::unique_ptr<Kernel> make_resample(const ir::Plan& plan, const ir::Op& op) {
  return std::make_unique<ResampleKernel>(plan, op);
}

}  // namespace foveal::backend::cpu
