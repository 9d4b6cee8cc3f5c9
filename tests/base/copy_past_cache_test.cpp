#include "base/copy_past_cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace foveal {
namespace {

TEST(CopyPastCache, PacksRunsOfAnyLengthAndAlignment) {
  constexpr size_t kGap = 7;
  std::vector<std::byte> source(4096);
  for (size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(1 + i % 251);
  for (size_t start = 0; start < 64; ++start) {
    for (const size_t length : {0, 1, 63, 511, 512, 513, 575, 576, 1999}) {
      std::vector<std::byte> target(source.size()), expected(source.size());
      {
        CopyPastCache copy(&target[start]);
        for (size_t run = 0; run < 2; ++run) {
          copy.append(&source[run * (length + kGap)], length);
          std::copy_n(&source[run * (length + kGap)], length, &expected[start + run * length]);
        }
      }
      ASSERT_EQ(target, expected) << length << " bytes at " << start;
    }
  }
}

TEST(CopyPastCache, GathersShortRunsAndReadsNothingPastTheLast) {
  for (size_t run = 1; run <= CopyPastCache::kLongestRun; ++run) {
    for (const size_t pitch : {run, run + 2, 3 * run}) {
      for (const size_t count : {1, 2, 7, 639, 640, 641, 1283}) {
        std::vector<std::byte> source((count - 1) * pitch + run);  // the sanitizer watches its end
        for (size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(1 + i % 251);
        std::vector<std::byte> target(count * run + 8), expected(target.size());
        CopyPastCache(target.data()).gather(source.data(), count, run, pitch, 4096);
        for (size_t i = 0; i < count; ++i) std::copy_n(&source[i * pitch], run, &expected[i * run]);
        ASSERT_EQ(target, expected) << count << " runs of " << run << ", " << pitch << " apart";
      }
    }
  }
}

}  // namespace
}  // namespace foveal
