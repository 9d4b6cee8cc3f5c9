#include "base/copy_past_cache.h"

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace foveal {

#if defined(__x86_64__) || defined(_M_X64)

CopyPastCache::~CopyPastCache() { _mm_sfence(); }

void CopyPastCache::append(const std::byte* from, size_t bytes) {
  // Only whole lines go past the cache quickly. A short run is mostly its two ends.
  constexpr size_t kLine = 64, kShortest = 8 * kLine;
  std::byte* const to = std::exchange(to_, to_ + bytes);
  size_t done = 0;
  if (bytes >= kShortest) {
    done = (kLine - reinterpret_cast<uintptr_t>(to) % kLine) % kLine;
    std::memcpy(to, from, done);
    for (; done + kLine <= bytes; done += kLine) {
      const auto* source = reinterpret_cast<const __m128i*>(from + done);
      auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
      for (size_t i = 0; i < kLine / sizeof(__m128i); ++i) _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
    }
  }
  std::memcpy(to + done, from + done, bytes - done);
}

#else

CopyPastCache::~CopyPastCache() = default;

void CopyPastCache::append(const std::byte* from, size_t bytes) {
  std::memcpy(std::exchange(to_, to_ + bytes), from, bytes);
}

#endif

}  // namespace foveal
