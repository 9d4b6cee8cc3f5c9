// The arithmetic of expressions. Like all of portable/, this is compiled by the host compiler and by NVRTC.
#pragma once

#ifdef __CUDACC_RTC__
#define FOVEAL_PORTABLE __device__ __forceinline__
#else
#include <math.h>  // NOLINT(modernize-deprecated-headers): the global names are the ones that CUDA has too
#define FOVEAL_PORTABLE inline
#endif

namespace foveal::portable {

template <class Int>
FOVEAL_PORTABLE Int negated(Int a) {
  return static_cast<Int>(0ULL - static_cast<unsigned long long>(a));
}

template <class Int>
FOVEAL_PORTABLE Int truncating_div(Int a, Int b) {
  if (b == 0) return 0;
  return b == -1 ? negated(a) : a / b;
}

template <class Int>
FOVEAL_PORTABLE Int floor_div(Int a, Int b) {
  if (b == 0 || b == -1) return truncating_div(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <class Int>
FOVEAL_PORTABLE Int floor_mod(Int a, Int b) {
  if (b == 0 || b == -1) return 0;
  const Int rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

FOVEAL_PORTABLE bool is_nan(float x) { return x != x; }  // NOLINT(misc-redundant-expression)
FOVEAL_PORTABLE bool is_finite(float x) { return fabsf(x) <= 3.402823466e+38F; }

// Unlike fmaxf and fminf these pass NaN on, so that a ReLU cannot hide one.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
FOVEAL_PORTABLE float maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
FOVEAL_PORTABLE float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#else
FOVEAL_PORTABLE float maximum(float a, float b) { return a > b || is_nan(a) ? a : b; }
FOVEAL_PORTABLE float minimum(float a, float b) { return a < b || is_nan(a) ? a : b; }
#endif

#ifdef __CUDA_ARCH__
FOVEAL_PORTABLE float sigmoid(float x) {
  float power;
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * -1.4426950408889634F));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(1.0F + power));
  return result;
}
#else
FOVEAL_PORTABLE float sigmoid(float x) { return 1.0F / (1.0F + expf(-x)); }
#endif

FOVEAL_PORTABLE long long to_integer(float x) {
  constexpr long long kLargest = 0x7fffffffffffffffLL;
  if (is_nan(x)) return 0;
  if (x >= 9.223372036854775808e18F) return kLargest;
  return x <= -9.223372036854775808e18F ? -kLargest - 1 : static_cast<long long>(x);
}

/// Whether `value` takes the lead from an earlier `best` in an arg_max.
FOVEAL_PORTABLE bool beats(float value, float best) { return value > best || (is_nan(value) && !is_nan(best)); }

}  // namespace foveal::portable
