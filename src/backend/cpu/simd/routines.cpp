#include "backend/cpu/simd/routines.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "base/half.h"
#include "ir/portable/scalar.h"

// Each target costs build time. Register tiles need a vector length that is known when compiling, which rules out SVE.
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)
// The portable routines are scalar. Highway 1.2's emulated vectors divide by 0 to 0, and have no maximum of -infinity.
#define HWY_BROKEN_EMU128 1
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/routines.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
#include <hwy/highway.h>

// These have no include guards: each is read once per target, here alone.
#include "backend/cpu/simd/vector-inl.h"
// The rest build on it.
#include "backend/cpu/simd/blend-inl.h"
#include "backend/cpu/simd/blocks-inl.h"
#include "backend/cpu/simd/depthwise-inl.h"
#include "backend/cpu/simd/elementwise-inl.h"
#include "backend/cpu/simd/finish-inl.h"
#include "backend/cpu/simd/multiply-inl.h"
#include "backend/cpu/simd/pool-inl.h"
#include "backend/cpu/simd/winograd-inl.h"
// This builds on the register tiles.
#include "backend/cpu/simd/bf16-inl.h"

namespace foveal::backend::cpu::HWY_NAMESPACE {

constexpr Routines kRoutines = {
#if HWY_TARGET == HWY_AVX3
    .name = "avx512",
    .title = "AVX-512",
#elif HWY_TARGET == HWY_AVX2
    .name = "avx2",
    .title = "AVX2",
#elif HWY_TARGET == HWY_SSE4
    .name = "sse4",
    .title = "SSE4",
#elif HWY_TARGET == HWY_NEON
    .name = "neon",
    .title = "NEON",
#else
    .name = "portable",
    .title = "portable code",
#endif
    .lanes = kLanes,
    .tile_rows = kTileRows,
    .multiply = multiply_table<FloatProducts>(std::make_index_sequence<kMaxTileVectors>()),
    .multiply_depthwise = multiply_depthwise,
    .multiply_groups = multiply_groups,
    .add_scaled_rows = add_scaled_rows,
    .bf16 = kBf16,
    .finish = finish,
    .winograd = {winograd<F2K3>(), winograd<F4K3>(), winograd<F2K5>(), winograd<F2K3S2>(), winograd<F4K3S2>()},
    .transform_taps = transform_taps,
    .pool_max = pool_line<true>,
    .pool_sum = pool_line<false>,
    .convert_yuv = convert_yuv,
    .blend = blend,
    .blend_to_words = blend_to_words,
    .weigh_lines = weigh_lines,
    .elementwise = elementwise,
    .read_rows = read_rows,
    .write_rows = write_rows,
    .gather = gather,
    .spread = {spread<float>, spread<int64_t>},
    .fold_rows = fold_rows,
    .fold_columns = fold_columns,
    .exponentiate = exponentiate,
    .widen = widen,
    .narrow = narrow,
    .take_lead = take_lead,
    .find = find,
};

}  // namespace foveal::backend::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace foveal::backend::cpu {

std::span<const Routines* const> supported_routines() {
  static const std::vector<const Routines*> supported = [] {
    std::vector<const Routines*> tables;
    const auto offer = [&](int64_t target, const Routines* table) {
      if (table != nullptr && (hwy::SupportedTargets() & target) != 0) tables.push_back(table);
    };
    offer(HWY_AVX3, HWY_CHOOSE_AVX3(kRoutines));
    offer(HWY_AVX2, HWY_CHOOSE_AVX2(kRoutines));
    offer(HWY_SSE4, HWY_CHOOSE_SSE4(kRoutines));
    offer(HWY_NEON, HWY_CHOOSE_NEON(kRoutines));
    const Routines* baseline = &HWY_STATIC_DISPATCH(kRoutines);
    if (tables.empty() || tables.back() != baseline) tables.push_back(baseline);
    return tables;
  }();
  return supported;
}

}  // namespace foveal::backend::cpu
#endif
