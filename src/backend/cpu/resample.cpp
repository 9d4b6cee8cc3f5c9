// Frames to the network's input, with the arithmetic of ir/portable/resample.h and its taps worked out only once.
#include <bit>

#include "backend/cpu/image.h"
#include "backend/cpu/kernels.h"

namespace foveal::backend::cpu {
namespace {

using portable::FittedFrame;
using portable::Taps;

static_assert(std::endian::native == std::endian::little, "Blend takes a pixel's first byte as a word's lowest");

/// The word at each offset of a row. Offsets ascend, and near the row's end a whole word is not there to be read.
void pick_words(const unsigned char* row, int64_t row_bytes, std::span<const int32_t> offsets, int32_t* words) {
  size_t count = offsets.size();
  for (; count > 0 && row_bytes - offsets[count - 1] < 4; --count) {
    words[count - 1] = 0;
    std::memcpy(words + count - 1, row + offsets[count - 1], static_cast<size_t>(row_bytes - offsets[count - 1]));
  }
  for (size_t i = 0; i < count; ++i) std::memcpy(words + i, row + offsets[i], sizeof(int32_t));
}

class ResampleKernel final : public Kernel {
 public:
  ResampleKernel(const ir::Plan& plan, const ir::Op& op, const Routines& routines)
      : resample_(std::get<ir::Resample>(op.primitive)),
        routines_(routines),
        output_(Image::of({plan, op.outputs[0]})),
        back_maps_(plan, op.outputs[1]),
        planes_(own_.reserve<float>(output_.channels * output_.width)) {
    for (size_t column = 0; column < 2; ++column) {
      offsets_[column] = shared_.reserve<int32_t>(output_.width);
      weights_[column] = shared_.reserve<int32_t>(output_.width);
      for (auto& row : corners_) row[column] = own_.reserve<int32_t>(output_.width);
    }
    const auto padding = static_cast<float>(resample_.padding);
    for (size_t c = 0; c < padding_.size(); ++c) padding_[c] = (padding - resample_.mean[c]) / resample_.deviation[c];
  }

  std::string name() const override { return "bilinear resample"; }

  void run(const Workspace& workspace) const override {
    const auto frames = workspace.call.frames;
    if (std::ssize(frames) > output_.batch) {
      fail(ErrorKind::usage, "the call has {} frames, but the model was loaded for a batch of {}", frames.size(),
           output_.batch);
    }
    const auto width = static_cast<int>(output_.width);
    const auto height = static_cast<int>(output_.height);
    for (int64_t n = 0; n < output_.batch; ++n) {
      const auto slot = static_cast<size_t>(n);
      run_frame(workspace, n,
                slot < frames.size() ? ir::fit_frame(frames[slot], resample_.fit, width, height) : FittedFrame{});
    }
  }

 private:
  void run_frame(const Workspace& workspace, int64_t n, const FittedFrame& frame) const {
    float* back = workspace.data<float>(back_maps_) + n * back_maps_.strides[0];
    const auto fields = std::bit_cast<std::array<float, portable::kBackMapFloats>>(frame.back);
    for (size_t i = 0; i < fields.size(); ++i) back[static_cast<int64_t>(i) * back_maps_.strides[1]] = fields[i];

    for (int x = 0; x < frame.fitted_width; ++x) {
      const Taps across = portable::taps(x, frame.step_x, frame.width, true);
      offsets_[0].in(workspace.scratch)[x] = across.first * frame.pixel_bytes;
      offsets_[1].in(workspace.scratch)[x] = across.second * frame.pixel_bytes;
      weights_[0].in(workspace.scratch)[x] = across.first_weight;
      weights_[1].in(workspace.scratch)[x] = across.second_weight;
    }
    share_out(workspace.team, output_.height, 8 * output_.width, [&](Interval rows, int seat) {
      for (int64_t y = rows.first; y < rows.end; ++y) {
        float* row = output_.data(workspace) + output_.at(n, y, 0);
        const int fitted_y = static_cast<int>(y) - frame.top;
        const int fitted = fitted_y >= 0 && fitted_y < frame.fitted_height ? frame.fitted_width : 0;
        pad(row, {0, frame.left});
        if (fitted > 0)
          blend(frame, fitted_y, workspace.scratch, workspace.own(seat), row + frame.left * output_.pixel_pitch);
        pad(row, {frame.left + fitted, output_.width});
      }
    });
  }

  void pad(float* row, Interval columns) const {
    for (int64_t c = 0; c < output_.channels; ++c) {
      const float value = padding_[static_cast<size_t>(c)];
      for (int64_t x = columns.first; x < columns.end; ++x) row[x * output_.pixel_pitch + c] = value;
    }
  }

  /// Row `y` of the fitted frame.
  void blend(const FittedFrame& frame, int y, std::byte* shared, std::byte* own, float* to) const {
    const Taps down = portable::taps(y, frame.step_y, frame.height, false);
    Blend job{.pixels = frame.fitted_width,
              .column_weights = {weights_[0].in(shared), weights_[1].in(shared)},
              .row_weights = {down.first_weight, down.second_weight},
              .channels = static_cast<size_t>(output_.channels),
              .offsets = {frame.red, frame.green, frame.blue},
              .mean = resample_.mean,
              .deviation = resample_.deviation,
              .planes = planes_.in(own)};
    if (resample_.bgr && job.channels == 3) std::swap(job.offsets[0], job.offsets[2]);
    for (size_t row = 0; row < 2; ++row) {
      const unsigned char* bytes = frame.data + (row == 0 ? down.first : down.second) * frame.pitch;
      for (size_t column = 0; column < 2; ++column) {
        int32_t* words = corners_[row][column].in(own);
        pick_words(bytes, int64_t{frame.width} * frame.pixel_bytes,
                   {offsets_[column].in(shared), static_cast<size_t>(job.pixels)}, words);
        job.corners[row][column] = words;
      }
    }
    routines_.blend(job);
    static constexpr std::array<int64_t, 3> kChannels = {0, 1, 2};
    routines_.write_rows(to, {std::span(kChannels).first(job.channels), 0, job.pixels, output_.pixel_pitch},
                         job.planes);
  }

  ir::Resample resample_;
  const Routines& routines_;
  Image output_;
  Operand back_maps_;
  std::array<float, 3> padding_{};
  std::array<Slot<int32_t>, 2> offsets_;  ///< of each column's left and right neighbours in a row of the frame
  std::array<Slot<int32_t>, 2> weights_;
  std::array<std::array<Slot<int32_t>, 2>, 2> corners_;
  Slot<float> planes_;
};

}  // namespace

std::unique_ptr<Kernel> make_resample(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  return std::make_unique<ResampleKernel>(plan, op, *machine.routines);
}

}  // namespace foveal::backend::cpu
