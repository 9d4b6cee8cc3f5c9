#include "base/copy_past_cache.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace foveal {
namespace {

constexpr size_t kLineBytes = 64;

void prefetch([[maybe_unused]] uintptr_t address) {
#if defined(__x86_64__) || defined(_M_X64)
  _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1);
#endif
}

/// The template's arguments, unless 0, repeat the function's. `to` has room for a word more.
template <size_t kRunBytes, size_t kPitch>
void pack_runs(const std::byte* from, size_t count, size_t run_bytes, size_t pitch, size_t ahead, std::byte* to) {
  if constexpr (kRunBytes != 0) {
    run_bytes = kRunBytes;
    pitch = kPitch;
  }
  constexpr size_t kWord = kRunBytes != 0 && kRunBytes <= 4 ? 4 : CopyPastCache::kLongestRun;
  constexpr size_t kGroup = 8;
  // A run moves as a word whose excess the next overwrites, but for the last few, whose words would read too far.
  const size_t words = count - std::min(count, (kWord - run_bytes + pitch - 1) / pitch);
  size_t run = 0;
  for (; run + kGroup <= words; run += kGroup) {
    for (size_t line = 0; line < kGroup * kPitch; line += kLineBytes)
      prefetch(reinterpret_cast<uintptr_t>(from + run * pitch) + ahead + line);
#pragma GCC unroll 8
    for (size_t i = 0; i < kGroup; ++i) std::memcpy(to + (run + i) * run_bytes, from + (run + i) * pitch, kWord);
  }
  for (; run < count; ++run) std::memcpy(to + run * run_bytes, from + run * pitch, run_bytes);
}

}  // namespace

#if defined(__x86_64__) || defined(_M_X64)

CopyPastCache::~CopyPastCache() { _mm_sfence(); }

void CopyPastCache::append(const std::byte* from, size_t bytes) {
  // Only whole lines go past the cache quickly. A short run is mostly its two ends.
  constexpr size_t kShortest = 8 * kLineBytes;
  std::byte* const to = std::exchange(to_, to_ + bytes);
  size_t done = 0;
  if (bytes >= kShortest) {
    done = (kLineBytes - reinterpret_cast<uintptr_t>(to) % kLineBytes) % kLineBytes;
    std::memcpy(to, from, done);
    for (; done + kLineBytes <= bytes; done += kLineBytes) {
      const auto* source = reinterpret_cast<const __m128i*>(from + done);
      auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
      for (size_t i = 0; i < kLineBytes / sizeof(__m128i); ++i)
        _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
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

void CopyPastCache::gather(const std::byte* from, size_t count, size_t run_bytes, size_t pitch, size_t ahead) {
  constexpr size_t kRunsAtATime = 640;
  std::array<std::byte, (kRunsAtATime + 1) * kLongestRun> packed;
  // Constant steps are a fifth quicker. These are those of three or four channels, from 1080p and from 4K to 640.
  const auto is = [&](size_t bytes, size_t factor) { return run_bytes == bytes && pitch == factor * bytes; };
  const auto pack = is(3, 3)   ? pack_runs<3, 9>
                    : is(4, 3) ? pack_runs<4, 12>
                    : is(6, 3) ? pack_runs<6, 18>
                    : is(8, 3) ? pack_runs<8, 24>
                               : pack_runs<0, 0>;
  for (size_t done = 0; done < count; done += kRunsAtATime) {
    const size_t part = std::min(kRunsAtATime, count - done);
    pack(from + done * pitch, part, run_bytes, pitch, ahead, packed.data());
    append(packed.data(), part * run_bytes);
  }
}

}  // namespace foveal
