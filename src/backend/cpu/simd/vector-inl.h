// The vector type, partial loads and stores, and arithmetic that Highway lacks or defines otherwise for NaN.

HWY_BEFORE_NAMESPACE();
namespace foveal::backend::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kInts;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr int64_t kLanes = hn::MaxLanes(kFloats);
static_assert(kLanes <= kMaxLanes);
constexpr float kInfinity = std::numeric_limits<float>::infinity();

#ifndef FOVEAL_UNROLL
// Arrays of vectors stay in registers only if every loop over them is unrolled whole.
#if HWY_COMPILER_MSVC
#define FOVEAL_UNROLL
#else
#define FOVEAL_UNROLL _Pragma("GCC unroll 16")
#endif
#endif

HWY_INLINE Vector all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kFloats, to); }
HWY_INLINE auto first_lanes(int64_t count) { return hn::FirstN(kFloats, static_cast<size_t>(count)); }

/// These touch no more than `count` floats. Lanes that are not loaded are zero.
HWY_INLINE Vector load(const float* from, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return load(from);
#if HWY_TARGET == HWY_AVX3 && !HWY_MEM_OPS_MIGHT_FAULT
  return hn::MaskedLoad(first_lanes(count), kFloats, from);
#else
  float lanes[kLanes] = {};
  std::memcpy(lanes, from, static_cast<size_t>(count) * sizeof(float));
  return load(lanes);
#endif
}

HWY_INLINE void store(Vector value, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return store(value, to);
#if HWY_TARGET == HWY_AVX3 && !HWY_MEM_OPS_MIGHT_FAULT
  hn::BlendedStore(value, first_lanes(count), kFloats, to);
#else
  float lanes[kLanes];
  store(value, lanes);
  std::memcpy(to, lanes, static_cast<size_t>(count) * sizeof(float));
#endif
}

// These pass on a NaN in `x`, as x86's own instructions do with their second operand.
#if HWY_TARGET <= HWY_SSE4
HWY_INLINE Vector at_least(Vector x, Vector low) { return hn::Max(low, x); }
HWY_INLINE Vector at_most(Vector x, Vector high) { return hn::Min(high, x); }
#else
HWY_INLINE Vector at_least(Vector x, Vector low) { return hn::IfThenElse(hn::Lt(x, low), low, x); }
HWY_INLINE Vector at_most(Vector x, Vector high) { return hn::IfThenElse(hn::Gt(x, high), high, x); }
#endif
HWY_INLINE Vector clamp(Vector x, float low, float high) { return at_most(at_least(x, all(low)), all(high)); }
HWY_INLINE Vector maximum(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(a), a, at_least(b, a)); }
HWY_INLINE Vector minimum(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(a), a, at_most(b, a)); }

/// Coefficients from the constant term up.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return all(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, all(first));
  }
}

constexpr float kLog2E = 1.44269504F;
/// Adding this rounds a float to a whole number n, and leaves the exponent field of 2^n in the sum's last bits.
constexpr float kRounder = 0x1.8p23F + 127;

HWY_INLINE Vector power_of_two(Vector rounded) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, rounded)));
}

/// e^x / 2^n, for the whole number n that brings it nearest to 1.
HWY_INLINE Vector exp_over_power(Vector x, Vector n) {
  // ln 2 in two parts, of which the first multiplies exactly.
  const Vector rest = hn::MulAdd(n, all(-1.42860682e-6F), hn::MulAdd(n, all(-0.693145752F), x));
  return polynomial(rest, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
}

/// For x up to 0. Results under 2^-100 become 0: subnormal products of them would take a hundred times as long.
HWY_INLINE Vector exp_of_negative(Vector x) {
  const auto vanishes = hn::Lt(x, all(-69.0F));
  x = hn::IfThenZeroElse(vanishes, x);
  const Vector rounded = hn::MulAdd(x, all(kLog2E), all(kRounder));
  return hn::IfThenZeroElse(vanishes, exp_over_power(x, rounded - all(kRounder)) * power_of_two(rounded));
}

HWY_INLINE Vector exp(Vector x) {
  x = clamp(x, -104.0F, 89.0F);
  const Vector n = hn::MulAdd(x, all(kLog2E), all(kRounder)) - all(kRounder);
  const Vector power = exp_over_power(x, n);
  // 2^n in two factors, since it may be out of range where the result is not.
  const Vector half = hn::MulAdd(n, all(0.5F), all(kRounder));
  return power * power_of_two(half) * power_of_two(n - (half - all(kRounder)) + all(kRounder));
}

/// 1 + e^-x. Being added to 1, the power needs less care than in `exp`. The lower bound gives infinity.
HWY_INLINE Vector sigmoid_divisor(Vector x) {
  x = clamp(x, -88.8F, 80.0F);
  const Vector rounded = hn::MulAdd(x, all(-kLog2E), all(kRounder));
  const Vector fraction = hn::MulAdd(x, all(-kLog2E), all(kRounder) - rounded);
  const Vector power =
      polynomial(fraction, 1.0F, 0.693147004F, 0.240222424F, 0.0555073395F, 0.00967151858F, 0.00132646516F);
  return hn::MulAdd(power, power_of_two(rounded), all(1.0F));
}

HWY_INLINE Vector sigmoid(Vector x) { return all(1.0F) / sigmoid_divisor(x); }

HWY_INLINE Vector tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector small =
      size * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835, -1382.0F / 155925);
  const Vector large = all(1.0F) - all(2.0F) / (exp(size + size) + all(1.0F));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, all(0.35F)), small, large), x);
}

/// Minimax fits of erf(x) / x in x^2 below 1, and of log(erfc(x)) from 1 to 4, beyond which erf rounds to 1.
HWY_INLINE Vector erf(Vector x) {
  const Vector size = at_most(hn::Abs(x), all(4.0F));
  const Vector small = size * polynomial(size * size, 1.12837911F, -0.37612626F, 0.112836003F, -0.0268544424F,
                                         0.00518953102F, -0.000802079565F, 7.88894613e-05F);
  const Vector large =
      all(1.0F) - exp_of_negative(polynomial(size - all(1.0F), -1.84960556F, -2.63896608F, -0.843127489F,
                                             -0.0414588228F, 0.00981099065F, -0.00176074519F, 0.000166742117F));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, all(1.0F)), small, large), x);
}

}  // namespace foveal::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
