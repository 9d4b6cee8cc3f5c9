// The twin of the kernels' ptx.cuh for the host compiler, with as much of CUDA C++ as they use.
// Fragments are laid out as in the PTX manual's sections on ldmatrix, mma and wgmma.
#pragma once

#include <math.h>
#include <string.h>

#include "simulator/threads.h"

#define FOVEAL_DEVICE inline
#define FOVEAL_ARGUMENT const
#define __global__
#define __launch_bounds__(...)
#define __shared__ static
#define __syncthreads foveal::simulator::synchronize_block
#define __clz __builtin_clz
#define __popcll __builtin_popcountll
#define __int_as_float(bits) __builtin_bit_cast(float, bits)
#define __uint_as_float(bits) __builtin_bit_cast(float, bits)
#define __float_as_uint(value) __builtin_bit_cast(unsigned, value)
#define threadIdx foveal::simulator::thread_index
#define blockIdx foveal::simulator::block_index
#define gridDim foveal::simulator::grid_size

// Fibers change only at barriers, so everything is atomic.
inline int atomicAdd(int* word, int value) { return (*word += value) - value; }
inline int atomicExch(int* word, int value) {
  const int old = *word;
  *word = value;
  return old;
}
inline void atomicOr(unsigned* word, unsigned value) { *word |= value; }
inline void atomicMax(unsigned long long* word, unsigned long long value) { *word = value > *word ? value : *word; }
inline void atomicAnd(unsigned long long* word, unsigned long long value) { *word &= value; }
inline void atomicOr(unsigned long long* word, unsigned long long value) { *word |= value; }

namespace foveal::ptx {

inline float half_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short half_of(unsigned pair, int which) { return pair >> 16 * which; }
inline float element_of(unsigned pair, int which) { return half_to_float(half_of(pair, which)); }

inline unsigned pack_halves(float low, float high) {
  const _Float16 halves[] = {static_cast<_Float16>(low), static_cast<_Float16>(high)};
  return __builtin_bit_cast(unsigned, halves);
}

inline unsigned fma_halves(unsigned a, unsigned b, unsigned c) {
  const auto one = [&](int which) { return element_of(a, which) * element_of(b, which) + element_of(c, which); };
  return pack_halves(one(0), one(1));
}

inline unsigned max_halves(unsigned a, unsigned b) {
  const auto one = [&](int which) {
    const float first = element_of(a, which);
    return first != first || first > element_of(b, which) ? first : element_of(b, which);
  };
  return pack_halves(one(0), one(1));
}

inline float approximate_tanh(float x) { return tanhf(x); }
inline float approximate_exp2(float x) { return exp2f(x); }
inline float swap_in_warp(float value, int distance) {
  return static_cast<const float*>(simulator::exchange_in_warp(&value, sizeof(value)))[threadIdx.x % 32 ^ distance];
}
inline int same_in_warp(int value) {
  return *static_cast<const int*>(simulator::exchange_in_warp(&value, sizeof(value)));
}
inline unsigned vote_in_warp(bool agrees) {
  const auto* votes = static_cast<const bool*>(simulator::exchange_in_warp(&agrees, sizeof(agrees)));
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= unsigned{votes[lane]} << lane;
  return bits;
}
inline unsigned long long nanoseconds() { return 0; }

template <class T>
void settle(T& /*value*/) {}
inline void wait_for_previous() {}
inline void launch_next() {}

inline char* dynamic_shared() { return simulator::shared_memory; }
inline unsigned shared_address(const void* pointer) { return static_cast<const char*>(pointer) - dynamic_shared(); }

inline void load_matrices(unsigned (&fragment)[4], unsigned row_address) {
  simulator::require_shared(dynamic_shared() + row_address);
  const auto* rows = static_cast<const unsigned*>(simulator::exchange_in_warp(&row_address, sizeof(row_address)));
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) memcpy(&fragment[i], dynamic_shared() + rows[i * 8 + lane / 4] + lane % 4 * 4, 4);
}

inline void load_turned_matrices(unsigned (&fragment)[4], unsigned row_address) {
  simulator::require_shared(dynamic_shared() + row_address);
  const auto* rows = static_cast<const unsigned*>(simulator::exchange_in_warp(&row_address, sizeof(row_address)));
  const int lane = threadIdx.x % 32;
  char* halves = reinterpret_cast<char*>(fragment);
  for (int i = 0; i < 8; ++i) {
    memcpy(halves + 2 * i, dynamic_shared() + rows[i / 2 * 8 + lane % 4 * 2 + i % 2] + lane / 4 * 2, 2);
  }
}

/// For each 8 of depth, `words` has the pair of a's upper rows, that of its lower rows, and b's.
template <int kWords>
void multiply(float (&sums)[4], const unsigned (&words)[kWords]) {
  using Lane = float[kWords][2];
  Lane own;
  for (int i = 0; i < 2 * kWords; ++i) own[i / 2][i % 2] = element_of(words[i / 2], i % 2);
  const Lane* lanes = static_cast<const Lane*>(simulator::exchange_in_warp(own, sizeof(own)));
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    const Lane* row = lanes + lane / 4 * 4;
    const Lane* column = lanes + (lane % 4 * 2 + i % 2) * 4;
    for (int k = 0; k < kWords / 3 * 8; ++k) {
      sums[i] += row[k % 8 / 2][k / 8 * 3 + i / 2][k % 2] * column[k % 8 / 2][k / 8 * 3 + 2][k % 2];
    }
  }
}

inline void multiply_8_deep(float (&sums)[4], unsigned a0, unsigned a1, unsigned b) { multiply(sums, {a0, a1, b}); }
inline void multiply_16_deep(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  multiply(sums, {a[0], a[1], b0, a[2], a[3], b1});
}

using simulator::start_copy;
inline void commit_group() { simulator::commit_copies(); }
template <int kPending>
void wait_group() {
  simulator::wait_for_copies(kPending);
}

// Warps take turns from barrier to barrier, which keeps any part of the block in step too.
inline void meet_at_barrier(int /*barrier*/, int /*threads*/) { simulator::synchronize_block(); }

template <int kFragments>
void multiply_in_group(float (*sums)[4], const unsigned (&a)[4], unsigned b_address) {
  for (int n = 0; n < kFragments; ++n) {
    const char* column = dynamic_shared() + b_address + n * 256 + threadIdx.x % 32 / 4 * 16;
    simulator::require_shared(column + 128);
    const auto* pairs = reinterpret_cast<const unsigned*>(column) + threadIdx.x % 4;
    multiply_16_deep(sums[n], a, pairs[0], pairs[32]);
  }
}

inline void open_products() {}
inline void commit_products() {}
template <int kPending>
void wait_for_products() {}

using simulator::make_barrier;
using simulator::start_bulk_copy;
using simulator::wait_for_phase;
inline void publish_barriers() {}

}  // namespace foveal::ptx

namespace foveal::simulator {

template <auto kKernel, class... Arguments>
constexpr Entry entry_of(void (*)(Arguments...)) {
  const auto call = [](void* const* arguments) {
    struct InOrder {  // braces evaluate from left to right
      InOrder(const Arguments&... values) { kKernel(values...); }
    };
    InOrder{*static_cast<const Arguments*>(*arguments++)...};
  };
  return {call, {sizeof(Arguments)...}};
}

}  // namespace foveal::simulator
