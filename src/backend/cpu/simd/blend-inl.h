// portable::blend, luma and the normalisation of resample_pixel, for a vector of pixels at a time.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

inline void blend(const Blend& given) {
  const Blend job = given;
  const auto constant = [](int32_t value) HWY_ATTR { return hn::Set(kInts, value); };
  for (int64_t x = 0; x < job.pixels; x += kLanes) {
    const auto read = [&](const int32_t* values) HWY_ATTR { return hn::LoadU(kInts, values + x); };
    const auto sample = [&](int offset) HWY_ATTR {
      auto sum = constant(2);
      for (size_t row = 0; row < 2; ++row) {
        const auto term = [&](size_t column) HWY_ATTR {
          const auto byte = hn::And(hn::ShiftRightSame(read(job.corners[row][column]), 8 * offset), constant(255));
          return byte * read(job.column_weights[column]);
        };
        sum = sum + hn::ShiftRight<16>(hn::ShiftRight<4>(term(0) + term(1)) * constant(job.row_weights[row]));
      }
      return hn::ShiftRight<2>(sum);
    };
    for (size_t c = 0; c < job.channels; ++c) {
      auto bytes = sample(job.offsets[c]);
      if (job.channels == 1) {
        bytes = hn::ShiftRight<15>(bytes * constant(9798) + sample(job.offsets[1]) * constant(19235) +
                                   sample(job.offsets[2]) * constant(3735) + constant(16384));
      }
      const Vector value = (hn::ConvertTo(kFloats, bytes) - all(job.mean[c])) / all(job.deviation[c]);
      store(value, job.planes + static_cast<int64_t>(c) * job.pixels + x, job.pixels - x);
    }
  }
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
