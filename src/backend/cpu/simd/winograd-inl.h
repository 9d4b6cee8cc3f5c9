// Winograd's input and output transforms, a vector of channels at a time. Each scheme gives them along one axis, in
// the order of points of conv/winograd_scheme.cpp; applying that to rows and then to columns makes them square.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

HWY_INLINE Vector add_times(Vector sum, float factor, Vector x) { return hn::MulAdd(all(factor), x, sum); }

struct F2K3 {
  static constexpr int kPoints = 4;
  static constexpr int kOutputs = 2;
  static HWY_INLINE void input(const Vector* d, Vector* to) {
    to[0] = d[2] - d[0];
    to[1] = d[2] + d[1];
    to[2] = d[2] - d[1];
    to[3] = d[3] - d[1];
  }
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    to[0] = m[0] + m[1] + m[2];
    to[1] = m[1] - m[2] + m[3];
  }
};

struct SixPoints {
  static constexpr int kPoints = 6;
  static constexpr float kNear2 = kNearPoint * kNearPoint;
  static constexpr float kFar2 = kFarPoint * kFarPoint;
  static HWY_INLINE void input(const Vector* d, Vector* to) {
    const Vector near_even = add_times(d[4], -kFar2, d[2]);
    const Vector near_odd = add_times(d[3], -kFar2, d[1]);
    const Vector far_even = add_times(d[4], -kNear2, d[2]);
    const Vector far_odd = add_times(d[3], -kNear2, d[1]);
    to[0] = add_times(near_even, -kNear2, add_times(d[2], -kFar2, d[0]));
    to[1] = add_times(near_even, kNearPoint, near_odd);
    to[2] = add_times(near_even, -kNearPoint, near_odd);
    to[3] = add_times(far_even, kFarPoint, far_odd);
    to[4] = add_times(far_even, -kFarPoint, far_odd);
    to[5] = add_times(add_times(d[5], -kFar2, d[3]), -kNear2, near_odd);
  }
};

struct F4K3 : SixPoints {
  static constexpr int kOutputs = 4;
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    const Vector near_even = m[1] + m[2];
    const Vector near_odd = m[1] - m[2];
    const Vector far_even = m[3] + m[4];
    const Vector far_odd = m[3] - m[4];
    to[0] = m[0] + near_even + far_even;
    to[1] = add_times(all(kNearPoint) * near_odd, kFarPoint, far_odd);
    to[2] = add_times(all(kNear2) * near_even, kFar2, far_even);
    to[3] = add_times(add_times(m[5], kNear2 * kNearPoint, near_odd), kFar2 * kFarPoint, far_odd);
  }
};

struct F2K5 : SixPoints {
  static constexpr int kOutputs = 2;
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    to[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    to[1] = add_times(add_times(m[5], kNearPoint, m[1] - m[2]), kFarPoint, m[3] - m[4]);
  }
};

/// The even inputs go through F(2, 2) at 0, 1 and infinity. The odd ones meet the middle tap as they are.
struct F2K3S2 {
  static constexpr int kPoints = 5;
  static constexpr int kOutputs = 2;
  static HWY_INLINE void input(const Vector* d, Vector* to) {
    to[0] = d[2] - d[0];
    to[1] = d[2];
    to[2] = d[4] - d[2];
    to[3] = d[1];
    to[4] = d[3];
  }
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    to[0] = m[0] + m[1] + m[3];
    to[1] = m[1] + m[2] + m[4];
  }
};

/// The same with F(4, 2) at 0, 1, -1, 1/2 and infinity.
struct F4K3S2 {
  static constexpr int kPoints = 9;
  static constexpr int kOutputs = 4;
  static HWY_INLINE void input(const Vector* d, Vector* to) {
    const Vector lower = add_times(d[4], -0.5F, d[2]);
    const Vector upper = add_times(d[6], -0.5F, d[4]);
    const Vector middle = d[6] - d[2];
    to[0] = add_times(middle, -0.5F, d[4] - d[0]);
    to[1] = upper + lower;
    to[2] = upper - lower;
    to[3] = middle;
    to[4] = add_times(d[8] - d[4], -0.5F, middle);
    FOVEAL_UNROLL for (int i = 0; i < 4; ++i) to[5 + i] = d[2 * i + 1];
  }
  static HWY_INLINE void output(const Vector* m, Vector* to) {
    const Vector even = m[1] + m[2];
    const Vector odd = m[1] - m[2];
    to[0] = (m[0] + m[5]) + (even + m[3]);
    to[1] = add_times(odd + m[6], 0.5F, m[3]);
    to[2] = add_times(even + m[7], 0.25F, m[3]);
    to[3] = add_times(odd + m[8], 0.125F, m[3]) + m[4];
  }
};

/// A whole square does not fit in registers, so it is made three columns of points at a time. The compiler drops the
/// loads and the arithmetic that those columns do not need.
template <class Scheme, int kFirst = 0>
HWY_INLINE void transform_columns(const float* const* pixels, int64_t channel, float* points, int64_t point_pitch) {
  constexpr int kPoints = Scheme::kPoints;
  constexpr int kEnd = kPoints - kFirst < 5 ? kPoints : kFirst + 3;
  Vector across[kPoints][kPoints];
  Vector line[kPoints];
  FOVEAL_UNROLL for (int y = 0; y < kPoints; ++y) {
    FOVEAL_UNROLL for (int x = 0; x < kPoints; ++x) line[x] = load(pixels[y * kPoints + x] + channel);
    Scheme::input(line, across[y]);
  }
  FOVEAL_UNROLL for (int x = kFirst; x < kEnd; ++x) {
    Vector down[kPoints];
    FOVEAL_UNROLL for (int y = 0; y < kPoints; ++y) line[y] = across[y][x];
    Scheme::input(line, down);
    FOVEAL_UNROLL for (int y = 0; y < kPoints; ++y) store(down[y], points + (y * kPoints + x) * point_pitch);
  }
  if constexpr (kEnd < kPoints) transform_columns<Scheme, kEnd>(pixels, channel, points, point_pitch);
}

template <class Scheme>
HWY_NOINLINE void transform_square(const float* const* pixels, int64_t channel, float* points, int64_t point_pitch) {
  transform_columns<Scheme>(pixels, channel, points, point_pitch);
}

template <class Scheme>
void winograd_input(const float* const* pixels, int64_t channels, float* points, int64_t point_pitch) {
  int64_t c = 0;
  for (; c + kLanes <= channels; c += kLanes) transform_square<Scheme>(pixels, c, points + c, point_pitch);
  if (c == channels) return;
  constexpr int kPixels = Scheme::kPoints * Scheme::kPoints;
  HWY_ALIGN float padded[kPixels][kLanes];
  const float* padded_pixels[kPixels];
  for (int i = 0; i < kPixels; ++i) {
    store(load(pixels[i] + c, channels - c), padded[i]);
    padded_pixels[i] = padded[i];
  }
  transform_square<Scheme>(padded_pixels, 0, points + c, point_pitch);
}

template <class Scheme>
void winograd_output(const float* points, int64_t point_pitch, int64_t width, const float* bias, float* pixels) {
  constexpr int kPoints = Scheme::kPoints;
  constexpr int kOutputs = Scheme::kOutputs;
  for (int64_t c = 0; c < width; c += kLanes) {
    Vector across[kPoints][kOutputs];
    Vector line[kPoints];
    FOVEAL_UNROLL for (int y = 0; y < kPoints; ++y) {
      FOVEAL_UNROLL for (int x = 0; x < kPoints; ++x) line[x] = load(points + (y * kPoints + x) * point_pitch + c);
      Scheme::output(line, across[y]);
    }
    const Vector offset = load(bias + c);
    FOVEAL_UNROLL for (int x = 0; x < kOutputs; ++x) {
      Vector down[kOutputs];
      FOVEAL_UNROLL for (int y = 0; y < kPoints; ++y) line[y] = across[y][x];
      Scheme::output(line, down);
      FOVEAL_UNROLL for (int y = 0; y < kOutputs; ++y) store(down[y] + offset, pixels + (y * kOutputs + x) * width + c);
    }
  }
}

/// Summing in floats loads 3% sooner, but took 0.003 from the mAP of yolov8n in BF16 on 64 photos.
inline void transform_taps(std::span<const double> filter, const float* taps, int64_t pitch, int64_t width, float* to) {
  constexpr hn::ScalableTag<double> kDoubles;
  constexpr hn::Rebind<float, hn::ScalableTag<double>> kAsManyFloats;
  for (int64_t c = 0; c < width; c += static_cast<int64_t>(hn::MaxLanes(kDoubles))) {
    auto sum = hn::Zero(kDoubles);
    const float* tap = taps + c;
    for (const double factor : filter) {
      sum = hn::MulAdd(hn::Set(kDoubles, factor), hn::PromoteTo(kDoubles, hn::LoadU(kAsManyFloats, tap)), sum);
      tap += pitch;
    }
    hn::StoreU(hn::DemoteTo(kAsManyFloats, sum), kAsManyFloats, to + c);
  }
}

template <class Scheme>
constexpr WinogradRoutines winograd() {
  return {winograd_input<Scheme>, winograd_output<Scheme>};
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
