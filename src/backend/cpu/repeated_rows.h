#pragma once

#include <array>
#include <optional>
#include <vector>

#include "backend/cpu/image.h"

namespace foveal::backend::cpu {

/// Follows the padding above and below a fitted frame through a plan. The rows of such a band are all alike, and so are
/// the rows that a layer computes from them alone. A step therefore computes a band's first row, and the rest is
/// copied.
class RepeatedRows {
 public:
  /// The plan must outlive this.
  explicit RepeatedRows(const ir::Plan& plan);

  /// Finds every layer's bands for a call.
  void find(std::span<const FrameView> frames);
  /// What a step that is one kernel need not compute. It holds until this is asked again.
  SparePixels spare_in(size_t step);
  /// Writes the workspace's spare pixels, after the step's kernel.
  void fill(size_t step, const Workspace& workspace) const;

 private:
  class Tracer;
  using Bands = std::array<Interval, 2>;

  struct Read {
    size_t layer = 0;
    ir::Slide slide;
  };

  /// An NCHW value whose rows differ only by what they read of earlier layers. The first is the Resample's.
  struct Layer {
    int64_t height = 0;
    std::vector<Read> reads;
    std::vector<Bands> bands;  ///< by image
  };

  struct Output {
    size_t layer = 0;
    Image image;
  };

  Bands derived_bands(const Layer& layer, size_t n) const;

  const ir::Resample* resample_ = nullptr;
  int width_ = 0;
  std::vector<Layer> layers_;
  std::vector<std::optional<Output>> outputs_;  ///< by step
  std::vector<Interval> spare_;
};

}  // namespace foveal::backend::cpu
