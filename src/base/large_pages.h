#pragma once

#include <cstddef>

namespace foveal {

constexpr size_t kLargePageBytes = size_t{2} << 20U;

/// Asks the system to back untouched memory, which starts at a multiple of kLargePageBytes, with large pages.
/// It is only a hint, and changes nothing but speed.
void prefer_large_pages(void* memory, size_t bytes);

}  // namespace foveal
