// The register tiles of depthwise convolution and of narrow groups: a few pixels by a few vectors of channels.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

/// From `pixel`, and from the vector of weights number `vector`, which begins at `channel` and has `count` lanes.
template <int kPixels, int kVectors>
HWY_INLINE void depthwise_tile(const DepthwiseProduct& job, int64_t pixel, int64_t vector, int64_t channel,
                               int64_t count) {
  Vector sums[kPixels][kVectors];
  FOVEAL_UNROLL for (int v = 0; v < kVectors; ++v) {
    FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p) sums[p][v] = load(job.bias + (vector + v) * kLanes);
  }
  for (int64_t y = 0; y < job.down.count; ++y) {
    const float* row = job.input + pixel * job.pixel_pitch + y * job.down.pitch + channel;
    const float* weights = job.weights + (vector * job.window_size + y * job.window_width) * kLanes;
    for (int64_t x = 0; x < job.across.count; ++x) {
      const float* from = row + x * job.across.pitch;
      FOVEAL_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Vector factor = load(weights + (v * job.window_size + x) * kLanes);
        FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p) {
          sums[p][v] = hn::MulAdd(load(from + p * job.pixel_pitch + v * kLanes, count), factor, sums[p][v]);
        }
      }
    }
  }
  FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p) {
    FOVEAL_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(sums[p][v], job.sums + (pixel + p) * job.sums_pitch + channel + v * kLanes);
    }
  }
}

template <int kPixels, int kVectors>
HWY_INLINE void depthwise_pixels(const DepthwiseProduct& job, int64_t pixel) {
  int64_t v = 0;
  if constexpr (kVectors > 1) {
    for (; (v + kVectors) * kLanes <= job.channels; v += kVectors) {
      depthwise_tile<kPixels, kVectors>(job, pixel, v, v * kLanes, kLanes);
    }
  }
  for (; v * kLanes < job.channels; ++v) {
    depthwise_tile<kPixels, 1>(job, pixel, v, std::min(v * kLanes, job.channels - kLanes), kLanes);
  }
}

inline void multiply_depthwise(const DepthwiseProduct& given) {
  const DepthwiseProduct job = given;
  int64_t pixel = 0;
  if (job.channels < kLanes) {
    for (; pixel + 4 <= job.pixels; pixel += 4) depthwise_tile<4, 1>(job, pixel, 0, 0, job.channels);
    for (; pixel < job.pixels; ++pixel) depthwise_tile<1, 1>(job, pixel, 0, 0, job.channels);
    return;
  }
  for (; pixel + 4 <= job.pixels; pixel += 4) depthwise_pixels<4, 2>(job, pixel);
  for (; pixel < job.pixels; ++pixel) depthwise_pixels<1, 4>(job, pixel);
}

/// A shuffle within the vector hands each output its group's first input, then its second, and so on.
template <int kPixels>
HWY_INLINE void groups_tile(const DepthwiseProduct& job, const NarrowGroups& groups, int64_t pixel, int64_t vector,
                            int64_t count) {
  const auto first_sources = hn::LoadU(kInts, groups.sources.data());
  Vector sums[kPixels];
  FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p) sums[p] = load(job.bias + vector * kLanes);
  for (int64_t y = 0; y < job.down.count; ++y) {
    const float* row = job.input + pixel * job.pixel_pitch + y * job.down.pitch + vector * groups.vector_inputs;
    const float* weights =
        job.weights + (vector * job.window_size + y * job.window_width) * groups.group_inputs * kLanes;
    for (int64_t x = 0; x < job.across.count; ++x) {
      Vector inputs[kPixels];
      FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p) inputs[p] =
          load(row + x * job.across.pitch + p * job.pixel_pitch, count);
      for (int32_t i = 0; i < groups.group_inputs; ++i, weights += kLanes) {
        const auto sources = hn::IndicesFromVec(kFloats, first_sources + hn::Set(kInts, i));
        const Vector factor = load(weights);
        FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p) sums[p] =
            hn::MulAdd(hn::TableLookupLanes(inputs[p], sources), factor, sums[p]);
      }
    }
  }
  FOVEAL_UNROLL for (int p = 0; p < kPixels; ++p)
      store(sums[p], job.sums + (pixel + p) * job.sums_pitch + vector * groups.vector_outputs);
}

template <int kPixels>
HWY_INLINE void groups_pixels(const DepthwiseProduct& job, const NarrowGroups& groups, int64_t pixel) {
  int64_t v = 0;
  for (; v * groups.vector_inputs + kLanes <= job.channels; ++v) groups_tile<kPixels>(job, groups, pixel, v, kLanes);
  for (; v * groups.vector_inputs < job.channels; ++v) {
    groups_tile<kPixels>(job, groups, pixel, v, job.channels - v * groups.vector_inputs);
  }
}

inline void multiply_groups(const DepthwiseProduct& given, const NarrowGroups& given_groups) {
  const DepthwiseProduct job = given;
  const NarrowGroups groups = given_groups;
  int64_t pixel = 0;
  for (; pixel + 4 <= job.pixels; pixel += 4) groups_pixels<4>(job, groups, pixel);
  for (; pixel < job.pixels; ++pixel) groups_pixels<1>(job, groups, pixel);
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
