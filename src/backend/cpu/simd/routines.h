// The inner loops of the CPU backend, compiled once per instruction set. Everything that plans or walks a tensor is
// ordinary code that calls these through a table.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/expr.h"
#include "ir/portable/antialias.h"

/// Fetches a line into the second-level cache. The address, an integer, need not be valid. This is a macro because
/// GCC drops calls to a function that does nothing else.
#ifdef __GNUC__
#define FOVEAL_PREFETCH(address) __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2)
#else
#define FOVEAL_PREFETCH(address) static_cast<void>(address)
#endif

namespace foveal::backend::cpu {

/// No instruction set has more floats in a vector. Scratch rows are padded to this, so loops need no tails.
constexpr int kMaxLanes = 16;
constexpr int kMaxTileRows = 10;
constexpr int kMaxTileVectors = 5;

/// Consecutive floats to multiply, counted from each row's pointer.
struct Stretch {
  int64_t offset = 0;
  int64_t length = 0;
};

/// sums[row][column] = start[row][column] + the sum over k of rows[row][k] * weights[k][column], for `tiles` register
/// tiles one below the other. k runs through the stretches.
struct Product {
  const float* const* rows = nullptr;
  int64_t tiles = 1;
  std::span<const Stretch> stretches;
  const float* weights = nullptr;
  const float* start = nullptr;
  int64_t start_pitch = 0;  ///< 0 repeats one row, such as a bias
  float* sums = nullptr;    ///< dense
  /// Memory that will be needed next is fetched on the side, `ahead_step` bytes for each k.
  uintptr_t ahead = 0;
  uintptr_t ahead_step = 0;
};

/// sums[pixel][c] = bias[c] + the sum over a rectangle of taps of input[pixel][tap][c] * weights[tap][c].
/// Weights and bias are in vectors. If there is a whole one, a last partial one is moved back to end with the channels.
struct DepthwiseProduct {
  struct Taps {
    int64_t count = 0;
    int64_t pitch = 0;  ///< in the input
  };

  const float* input = nullptr;
  int64_t pixels = 0;
  int64_t pixel_pitch = 0;
  int64_t channels = 0;
  Taps down;
  Taps across;
  const float* weights = nullptr;  ///< the rectangle's first in [vector][the whole window's taps][lane]
  int64_t window_width = 0;
  int64_t window_size = 0;
  const float* bias = nullptr;
  float* sums = nullptr;
  int64_t sums_pitch = 0;
};

/// Several groups side by side in each vector of a DepthwiseProduct. No vector is moved back, and each tap has weights
/// for each of a group's inputs.
struct NarrowGroups {
  int64_t group_inputs = 1;
  int64_t vector_inputs = 0;
  int64_t vector_outputs = 0;
  std::array<int32_t, kMaxLanes> sources{};  ///< for each output's lane, that of its group's first input
};

struct ScaledRow {
  const float* row;
  float factor;
};

struct Activation {
  enum class Form : uint8_t {
    none,
    clamp,  ///< to [low, high]
    leaky,  ///< x < 0 ? slope * x : x
    sigmoid,
    silu,
    gated,  ///< x * clamp(slope * x + offset): hard-swish
    gelu,   ///< x / 2 * (1 + erf(slope * x))
  };
  Form form = Form::none;
  float low = 0;
  float high = 0;
  float slope = 0;
  float offset = 0;
};

/// Where a pixel's first channel is stored, and what is added to it before and after the activation (or null).
struct Destination {
  float* output;
  const float* before;
  const float* after;
};

/// Activates and stores `channels` sums for each pixel.
struct Finish {
  std::span<const Destination> pixels;
  const float* sums = nullptr;
  int64_t pitch = 0;  ///< a multiple of the lanes
  int64_t first_channel = 0;
  int64_t channels = 0;
};

/// The Winograd algorithms, by outputs, taps and stride along one axis. conv/winograd_scheme.cpp has their algebra.
enum class Winograd : uint8_t { f2k3, f4k3, f2k5, f2k3s2, f4k3s2 };
constexpr size_t kWinogradCount = 5;
/// With 0 and infinity, the six-point schemes interpolate at plus and minus these. They are exact in binary, and a
/// product near 1 gives a fraction of the rounding error of the textbook's 1 and 2.
constexpr float kNearPoint = 0.625F;
constexpr float kFarPoint = 1.5F;

struct WinogradRoutines {
  /// From a square of pixels, row by row, to `channels` floats (padded with zeros to a vector) for each point.
  void (*input)(const float* const* pixels, int64_t channels, float* points, int64_t point_pitch);
  /// From `width` floats for each point to a dense square of pixels of that width.
  void (*output)(const float* points, int64_t point_pitch, int64_t width, const float* bias, float* pixels);
};

/// to[pixel][c] = scale * the sum, or the maximum, over taps of from[pixel][tap][c]. There is at least one tap.
struct PoolLine {
  const float* from = nullptr;
  int64_t from_pitch = 0;
  int64_t tap_pitch = 0;
  int64_t taps = 0;
  float* to = nullptr;
  int64_t to_pitch = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  float scale = 1;
};

/// Part of a resampled row, from each pixel's four neighbours in the frame. A neighbour's bytes are packed into a
/// word, lowest first. The arrays are padded to a vector.
struct Blend {
  int64_t pixels = 0;
  std::array<std::array<const int32_t*, 2>, 2> corners{};  ///< upper and lower, left and right
  std::array<const int32_t*, 2> column_weights{};
  std::array<int32_t, 2> row_weights{};
  size_t channels = 3;
  std::array<int, 3> offsets{};  ///< of each channel's byte; for one channel, of red, green and blue
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};
  float* planes = nullptr;  ///< [channel][pixel]
};

/// Samples as a frame stores them, to words of red, green and blue, lowest first. The arrays are padded to a vector.
struct YuvRow {
  int64_t pixels = 0;
  int32_t* words = nullptr;  ///< they start as luma
  const int32_t* cb = nullptr;
  const int32_t* cr = nullptr;
};

/// An argument of an element-wise loop. A mask of 0 repeats its first kMaxLanes elements.
struct Argument {
  const void* data = nullptr;
  size_t mask = SIZE_MAX;
};
/// Works on floats and int64_t, and may round `count` up to kMaxLanes. `result` may be one of the arguments.
using Elementwise = void (*)(void* result, const Argument* arguments, size_t count);

/// Rows of floats in a tensor: element (row, column) lies at starts[row] + offset + column * stride.
struct Rows {
  std::span<const int64_t> starts;
  int64_t offset = 0;
  int64_t columns = 0;
  int64_t stride = 0;
};

/// By vectors - 1 and rows - 1.
using RegisterTiles = std::array<std::array<void (*)(const Product&), kMaxTileRows>, kMaxTileVectors>;

/// Rows of `count` floats, and the rows of words that get them in BF16. A zero fills an odd count's last word.
struct PairedRows {
  const float* from = nullptr;
  int64_t from_pitch = 0;
  int64_t rows = 1;
  int64_t count = 0;
  float* to = nullptr;
  int64_t to_pitch = 0;
};

/// Two BF16 numbers, the first in the lower half, take the place of one float in rows and weights. Sums are FP32.
struct Bf16Routines {
  RegisterTiles multiply{};
  void (*pair_up)(PairedRows) = nullptr;
  /// Each word of a row has a column of one vector of the sums, and that of the next. `width` is whole pairs of them.
  void (*add_scaled_rows)(std::span<const ScaledRow>, int64_t width, float* sums) = nullptr;
  /// The time of a vector of products of pairs over that of floats, or 0 where this processor lacks them.
  double (*cost)() = nullptr;

  bool usable() const { return cost != nullptr && cost() > 0; }
};

struct Routines {
  const char* name;   ///< as in Settings::instructions
  const char* title;  ///< for people
  int lanes;

  /// The most rows that a register tile of 1, 2, ... vectors can have; 0 where it would not fit.
  std::array<int, kMaxTileVectors> tile_rows;
  RegisterTiles multiply;
  void (*multiply_depthwise)(const DepthwiseProduct&);
  void (*multiply_groups)(const DepthwiseProduct&, const NarrowGroups&);
  /// Adds to `width` sums, a multiple of the lanes.
  void (*add_scaled_rows)(std::span<const ScaledRow>, int64_t width, float* sums);
  Bf16Routines bf16;
  void (*finish)(const Finish&, const Activation&);
  std::array<WinogradRoutines, kWinogradCount> winograd;
  /// to[i] = the sum over t of filter[t] * taps[t * pitch + i], rounded once. `width` is a multiple of the lanes.
  void (*transform_taps)(std::span<const double> filter, const float* taps, int64_t pitch, int64_t width, float* to);
  void (*pool_max)(const PoolLine&);
  void (*pool_sum)(const PoolLine&);
  void (*convert_yuv)(const portable::FittedFrame&, const YuvRow&);
  void (*blend)(const Blend&);
  /// Gives words of the three channels' bytes and 255, lowest first, and may write a vector past their end.
  void (*blend_to_words)(const Blend&, int32_t* words);
  /// A pass of ir/portable/antialias.h: the weighted sum of lines of such words, which lie `pitch` apart. It reads and
  /// writes whole vectors.
  void (*weigh_lines)(const int32_t* lines, int64_t pitch, std::span<const int32_t> weights, int64_t pixels,
                      int32_t* words);

  /// By the function and the kind of its last argument. `linear` takes a, b and c, and gives a + b * c.
  Elementwise (*elementwise)(ir::Fn, ir::Kind);
  /// Between a tensor and a dense block. Reading may write a vector past the block's end.
  void (*read_rows)(const float* tensor, const Rows&, float* block);
  void (*write_rows)(float* tensor, const Rows&, const float* block);
  /// to[i] = from[offsets[i]], for `count` rounded up to a vector.
  void (*gather)(const float* from, const int32_t* offsets, int64_t count, float* to);
  /// Fills `rows` x `columns` elements, and up to a vector more, from from[row * row_step + column * column_step].
  /// The column step is 0 or 1. By ir::Kind.
  std::array<void (*)(const void* from, int64_t row_step, int64_t column_step, int64_t rows, int64_t columns, void* to),
             2>
      spread;
  /// Folds each row of a dense block into one value by add, max or min.
  void (*fold_rows)(ir::Fn, const float* block, int64_t rows, int64_t columns, float* results);
  /// The same for each column. It reads and writes whole vectors.
  void (*fold_columns)(ir::Fn, const float* block, int64_t rows, int64_t columns, float* results);
  /// Replaces each value by e to the power of its excess over the largest, and returns their sum. It may overwrite the
  /// rest of the last vector.
  float (*exponentiate)(float* values, int64_t count);
  /// Between binary16 and float, rounding to nearest even.
  void (*widen)(const uint16_t* halves, int64_t count, float* floats);
  void (*narrow)(const float* floats, int64_t count, uint16_t* halves);
  /// A step of arg_max for many outputs: where a value beats its best, it replaces it and `step` is recorded.
  void (*take_lead)(const float* values, int64_t count, int32_t step, float* best, int32_t* steps);
  /// The first place that holds `value`, or any NaN if that is one; `count` if there is none.
  int64_t (*find)(const float* values, int64_t count, float value);
};

/// The tables that this machine can run, best first.
std::span<const Routines* const> supported_routines();

}  // namespace foveal::backend::cpu
