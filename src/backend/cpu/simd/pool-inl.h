// Pooling along one axis.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

template <bool kMax, int kVectors>
HWY_INLINE void pool_vectors(const PoolLine& line, const float* from, float* to, int64_t count) {
  Vector results[kVectors];
  FOVEAL_UNROLL for (int v = 0; v < kVectors; ++v) results[v] = load(from + v * kLanes, count);
  for (int64_t tap = 1; tap < line.taps; ++tap) {
    from += line.tap_pitch;
    FOVEAL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vector value = load(from + v * kLanes, count);
      results[v] = kMax ? maximum(value, results[v]) : value + results[v];
    }
  }
  FOVEAL_UNROLL for (int v = 0; v < kVectors; ++v) {
    store(kMax ? results[v] : results[v] * all(line.scale), to + v * kLanes, count);
  }
}

template <bool kMax>
void pool_line(const PoolLine& given) {
  const PoolLine line = given;
  for (int64_t pixel = 0; pixel < line.pixels; ++pixel) {
    const float* from = line.from + pixel * line.from_pitch;
    float* to = line.to + pixel * line.to_pitch;
    int64_t c = 0;
    for (; c + 4 * kLanes <= line.channels; c += 4 * kLanes) pool_vectors<kMax, 4>(line, from + c, to + c, kLanes);
    for (; c < line.channels; c += kLanes) pool_vectors<kMax, 1>(line, from + c, to + c, line.channels - c);
  }
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
