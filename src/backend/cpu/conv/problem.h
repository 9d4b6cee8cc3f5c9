#pragma once

#include <optional>

#include "backend/cpu/image.h"

namespace foveal::backend::cpu {

/// What an epilogue adds: an image of the output's size, or a smaller one whose pixels each serve several.
struct Addend {
  Image image;
  int y_shift = 0;  ///< a row serves 2 to this power of the output's
  int x_shift = 0;

  bool is_enlarged() const { return y_shift != 0 || x_shift != 0; }
};

/// A Conv in the terms of its kernels.
struct ConvProblem {
  Image input;
  Image output;
  std::optional<Addend> before;  ///< added before the activation
  std::optional<Addend> after;
  Activation activation;
  ir::Window window;
  int64_t groups = 1;
  Tensor weights;
  Tensor bias;
  bool keeps_fp32 = false;

  int64_t taps() const { return window.y.size * window.x.size; }
  int64_t group_inputs() const { return input.channels / groups; }
  int64_t group_outputs() const { return output.channels / groups; }
  bool depthwise() const { return groups > 1 && group_inputs() == 1 && group_outputs() == 1; }
};

/// Nothing if the epilogue is not one that kernels fuse, or loads what they cannot. The input and the output must
/// be images.
std::optional<ConvProblem> conv_problem(const ir::Plan& plan, const ir::Op& op);

/// A rectangle of output pixels.
struct Block {
  int64_t n = 0;
  Interval y;
  Interval x;
};

inline bool is_spare(const Image& output, const Block& block, const Workspace& workspace) {
  return workspace.spare.cover(output.number_of(block.n, block.y.first, block.x.first),
                               output.number_of(block.n, block.y.end - 1, block.x.end - 1));
}

/// The `i`-th block of an output whose images are each cut into this many rows and columns of them.
inline Block block_of(const Image& output, int64_t rows, int64_t columns, int64_t i) {
  return {i / columns / rows, piece(output.height, rows, i / columns % rows),
          piece(output.width, columns, i % columns)};
}

/// The output and the addends of a problem in one call.
class Destinations {
 public:
  Destinations(const ConvProblem& problem, const Workspace& workspace)
      : problem_(problem),
        output_(problem.output.data(workspace)),
        before_(problem.before ? problem.before->image.data(workspace) : nullptr),
        after_(problem.after ? problem.after->image.data(workspace) : nullptr) {}

  /// Fills in `count` pixels of a row, from column `x` on.
  void list(int64_t n, int64_t y, int64_t x, int64_t count, Destination* to) const {
    float* const output = output_ + problem_.output.at(n, y, x);
    const int64_t pitch = problem_.output.pixel_pitch;
    const Row before = row_of(before_, problem_.before, n, y);
    const Row after = row_of(after_, problem_.after, n, y);
    for (int64_t i = 0; i < count; ++i) to[i] = {output + i * pitch, before.at(x + i), after.at(x + i)};
  }

  /// The same for a block, row by row.
  void list(const Block& block, Destination* to) const {
    for (int64_t y = block.y.first; y < block.y.end; ++y, to += block.x.size()) {
      list(block.n, y, block.x.first, block.x.size(), to);
    }
  }

 private:
  struct Row {
    const float* first = nullptr;
    int64_t pitch = 0;
    int shift = 0;

    const float* at(int64_t x) const { return first + (x >> shift) * pitch; }
  };

  static Row row_of(const float* data, const std::optional<Addend>& addend, int64_t n, int64_t y) {
    if (!addend) return {};
    return {data + addend->image.at(n, y >> addend->y_shift, 0), addend->image.pixel_pitch, addend->x_shift};
  }

  const ConvProblem& problem_;
  float* output_;
  const float* before_;
  const float* after_;
};

}  // namespace foveal::backend::cpu
