#pragma once

#include <cstddef>

namespace foveal {

constexpr size_t kLargePageBytes = size_t{2} << 20U;

/// For new memory that is about to be filled. Asks the system for all its pages at once, large ones where they fit,
/// which takes half the time of a fault for each, or less. It is only a hint, and changes nothing but speed.
void prepare_pages(void* memory, size_t bytes);

}  // namespace foveal
