// Frames to the network's input, with the arithmetic of ir/portable/ and its taps worked out only once.
#include <bit>

#include "backend/cpu/antialias.h"
#include "backend/cpu/frame_rows.h"
#include "backend/cpu/image.h"
#include "backend/cpu/kernels.h"
#include "base/per_thread.h"

namespace foveal::backend::cpu {
namespace {

using portable::FittedFrame;

/// The positions of a fitted frame that fall inside the input, along an axis on which the frame begins at `start`.
Interval shown_part(int64_t start, int64_t fitted_size, int64_t input_size) {
  return {std::max<int64_t>(-start, 0), std::min(fitted_size, input_size - start)};
}

class ResampleKernel final : public Kernel {
 public:
  ResampleKernel(const ir::Plan& plan, const ir::Op& op, const Routines& routines)
      : resample_(std::get<ir::Resample>(op.primitive)),
        routines_(routines),
        output_(Image::of({plan, op.outputs[0]})),
        back_maps_(plan, op.outputs[1]),
        rows_(routines, output_.width, shared_, own_),
        words_(own_.reserve<int32_t>(output_.width)),
        planes_(own_.reserve<float>(output_.channels * output_.width)) {
    const auto padding = static_cast<float>(resample_.padding);
    for (size_t c = 0; c < padding_.size(); ++c) padding_[c] = (padding - resample_.mean[c]) / resample_.deviation[c];
  }

  std::string name() const override {
    return resample_.filter == ir::Filter::linear ? "bilinear resample" : "antialiased resample";
  }

  void run(const Workspace& workspace) const override {
    const auto frames = workspace.call.frames;
    if (std::ssize(frames) > output_.batch) {
      fail(ErrorKind::usage, "the call has {} frames, but the model was loaded for a batch of {}", frames.size(),
           output_.batch);
    }
    const auto width = static_cast<int>(output_.width);
    const auto height = static_cast<int>(output_.height);
    for (int64_t n = 0; n < output_.batch; ++n) {
      run_frame(workspace, n, ir::fit_slot(frames, static_cast<size_t>(n), resample_, width, height));
    }
  }

 private:
  void run_frame(const Workspace& workspace, int64_t n, const FittedFrame& frame) const {
    float* back = workspace.data<float>(back_maps_) + n * back_maps_.strides[0];
    const auto fields = std::bit_cast<std::array<float, portable::kBackMapFloats>>(frame.back);
    for (size_t i = 0; i < fields.size(); ++i) back[static_cast<int64_t>(i) * back_maps_.strides[1]] = fields[i];

    const Interval columns = shown_part(frame.left, frame.fitted_width, output_.width);
    const Interval shown_rows = shown_part(frame.top, frame.fitted_height, output_.height);
    auto& antialiaser = per_thread<Antialiaser>();  // the team's other threads would name their own
    if (resample_.filter == ir::Filter::linear) {
      rows_.begin(frame, columns, workspace.scratch);
    } else if (frame.data != nullptr) {
      antialiaser.begin(routines_, workspace.team, frame, columns, shown_rows,
                        resample_.filter == ir::Filter::antialias_cubic);
    }
    const int64_t left = frame.left + columns.first;
    share_out(workspace.team, output_.height, 8 * output_.width, [&](Interval rows, int seat) {
      std::byte* own = workspace.own(seat);
      for (int64_t y = rows.first; y < rows.end; ++y) {
        if (const int64_t pixel = output_.number_of(n, y, 0); workspace.spare.cover(pixel, pixel)) continue;
        float* row = output_.data(workspace) + output_.at(n, y, 0);
        const int fitted_y = static_cast<int>(y) - frame.top;
        const int64_t shown = fitted_y >= 0 && fitted_y < frame.fitted_height ? columns.size() : 0;
        pad(row, {0, left});
        pad(row, {left + shown, output_.width});
        if (shown == 0) continue;
        store(resample_.filter == ir::Filter::linear ? rows_.gather(frame, fitted_y, workspace.scratch, own)
                                                     : antialiased(antialiaser, frame, fitted_y, shown, own),
              own, row + left * output_.pixel_pitch);
      }
    });
  }

  /// The finished pixels of row `y` of the fitted frame, as four neighbours that are one.
  Blend antialiased(const Antialiaser& antialiaser, const FittedFrame& frame, int y, int64_t pixels,
                    std::byte* own) const {
    int32_t* words = words_.in(own);
    antialiaser.finish_row(routines_, y, words);
    return {.pixels = pixels,
            .corners = {{{words, words}, {words, words}}},
            .offsets = {frame.red, frame.green, frame.blue}};
  }

  void pad(float* row, Interval columns) const {
    for (int64_t c = 0; c < output_.channels; ++c) {
      const float value = padding_[static_cast<size_t>(c)];
      for (int64_t x = columns.first; x < columns.end; ++x) row[x * output_.pixel_pitch + c] = value;
    }
  }

  void store(Blend job, std::byte* own, float* to) const {
    job.channels = static_cast<size_t>(output_.channels);
    job.mean = resample_.mean;
    job.deviation = resample_.deviation;
    job.planes = planes_.in(own);
    if (resample_.bgr && job.channels == 3) std::swap(job.offsets[0], job.offsets[2]);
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
  FrameRows rows_;
  Slot<int32_t> words_;
  Slot<float> planes_;
};

}  // namespace

std::unique_ptr<Kernel> make_resample(const ir::Plan& plan, const ir::Op& op, const Machine& machine) {
  return std::make_unique<ResampleKernel>(plan, op, *machine.routines);
}

}  // namespace foveal::backend::cpu
