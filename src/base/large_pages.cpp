#include "base/large_pages.h"

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace foveal {

void prepare_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  constexpr size_t kPageBytes = 4096;
  constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which kernels before 5.14 refuse and old headers lack
  const auto advise = [&](size_t unit, int advice) {
    void* first = memory;
    size_t rest = bytes;
    if (std::align(unit, unit, first, rest) != nullptr) madvise(first, rest / unit * unit, advice);
  };
  advise(kLargePageBytes, MADV_HUGEPAGE);
  if (bytes >= 8 * kPageBytes) advise(kPageBytes, kPopulateForWriting);
#endif
}

}  // namespace foveal
