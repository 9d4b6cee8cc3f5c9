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

}  // namespace
}  // namespace foveal
