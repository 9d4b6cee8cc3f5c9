// The arithmetic of ir/portable/frame.h, resample.h and antialias.h, for a vector of pixels at a time.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

using Ints = hn::Vec<hn::ScalableTag<int32_t>>;

HWY_INLINE Ints ints(int32_t value) { return hn::Set(kInts, value); }
HWY_INLINE Ints word_of(Ints first, Ints second, Ints third) {
  return hn::Or(first, hn::Or(hn::ShiftLeft<8>(second), hn::ShiftLeft<16>(third)));
}

inline void convert_yuv(const portable::FittedFrame& frame, const YuvRow& given) {
  using namespace portable;
  const YuvRow row = given;
  const YuvFactors factors = frame.factors;
  const int spare_bits = 16 - frame.bits;
  const Ints black = ints(widened(frame.black, 8));
  const auto byte = [](Ints sum)
                        HWY_ATTR { return hn::Min(hn::Max(hn::ShiftRight<kColourShift>(sum), ints(0)), ints(255)); };
  for (int64_t x = 0; x < row.pixels; x += kLanes) {
    const auto read = [&](const int32_t* samples) HWY_ATTR {
      const Ints word = hn::And(hn::ShiftLeftSame(hn::LoadU(kInts, samples + x), spare_bits), ints(0xffff));
      return hn::ShiftRight<16 - kSampleBits>(word);
    };
    const Ints grey = (read(row.words) - black) * ints(factors.luma) + ints(1 << (kColourShift - 1));
    const Ints cb = read(row.cb) - ints(kNeutralChroma);
    const Ints cr = read(row.cr) - ints(kNeutralChroma);
    const Ints words = word_of(byte(grey + cr * ints(factors.red_cr)),
                               byte(grey + cb * ints(factors.green_cb) + cr * ints(factors.green_cr)),
                               byte(grey + cb * ints(factors.blue_cb)));
    hn::StoreU(words, kInts, row.words + x);
  }
}

/// The bytes of channel `c`, from pixel `x` on.
HWY_INLINE Ints blended(const Blend& job, int64_t x, size_t c) {
  const auto read = [&](const int32_t* values) HWY_ATTR { return hn::LoadU(kInts, values + x); };
  const auto byte = [&](size_t row, size_t column) HWY_ATTR {
    return hn::And(hn::ShiftRightSame(read(job.corners[row][column]), 8 * job.offsets[c]), ints(255));
  };
  // At the frame's own size, and at a third of it, the four neighbours are one.
  if (job.corners[0][0] == job.corners[1][1]) return byte(0, 0);
  Ints sum = ints(2);
  FOVEAL_UNROLL
  for (size_t row = 0; row < 2; ++row) {
    const auto term = [&](size_t column) HWY_ATTR { return byte(row, column) * read(job.column_weights[column]); };
    sum = sum + hn::ShiftRight<16>(hn::ShiftRight<4>(term(0) + term(1)) * ints(job.row_weights[row]));
  }
  return hn::ShiftRight<2>(sum);
}

inline void blend(const Blend& given) {
  const Blend job = given;
  for (int64_t x = 0; x < job.pixels; x += kLanes) {
    for (size_t c = 0; c < job.channels; ++c) {
      Ints bytes = blended(job, x, c);
      if (job.channels == 1) {
        bytes = hn::ShiftRight<15>(bytes * ints(9798) + blended(job, x, 1) * ints(19235) +
                                   blended(job, x, 2) * ints(3735) + ints(16384));
      }
      const Vector value = (hn::ConvertTo(kFloats, bytes) - all(job.mean[c])) / all(job.deviation[c]);
      store(value, job.planes + static_cast<int64_t>(c) * job.pixels + x, job.pixels - x);
    }
  }
}

inline void blend_to_words(const Blend& given, int32_t* words) {
  const Blend job = given;
  const Ints opaque = hn::ShiftLeft<24>(ints(255));
  for (int64_t x = 0; x < job.pixels; x += kLanes) {
    hn::StoreU(hn::Or(word_of(blended(job, x, 0), blended(job, x, 1), blended(job, x, 2)), opaque), kInts, words + x);
  }
}

inline void weigh_lines(const int32_t* lines, int64_t pitch, std::span<const int32_t> weights, int64_t pixels,
                        int32_t* words) {
  const auto level = [](Ints sum) HWY_ATTR {
    return hn::Min(hn::Max(hn::ShiftRight<portable::kWeightBits>(sum), ints(0)), ints(255));
  };
  for (int64_t x = 0; x < pixels; x += kLanes) {
    Ints first = ints(portable::kHalfLevel);
    Ints second = first;
    Ints third = first;
    for (size_t tap = 0; tap < weights.size(); ++tap) {
      const Ints word = hn::LoadU(kInts, lines + static_cast<int64_t>(tap) * pitch + x);
      const Ints weight = ints(weights[tap]);
      first = first + hn::And(word, ints(255)) * weight;
      second = second + hn::And(hn::ShiftRight<8>(word), ints(255)) * weight;
      third = third + hn::And(hn::ShiftRight<16>(word), ints(255)) * weight;
    }
    hn::StoreU(word_of(level(first), level(second), level(third)), kInts, words + x);
  }
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
