#include "vision/pipeline/pinned_pool.h"

#include <bit>

namespace foveal::vision::pipeline {

std::shared_ptr<void> PinnedPool::take(size_t bytes) {
  // Few sizes, so that photos which differ a little share buffers.
  size_t size = std::bit_ceil(std::max(bytes, size_t{1} << 20));
  std::shared_ptr<void> buffer;
  {
    const std::lock_guard lock(mutex_);
    if (const auto fitting = spare_.lower_bound(size); fitting != spare_.end()) {
      size = fitting->first;
      buffer = std::move(spare_.extract(fitting).mapped());
    } else if (allocated_ + size <= kMostBytes) {
      allocated_ += size;
    } else {
      return nullptr;
    }
  }
  try {
    if (!buffer) buffer = model_.backend().allocate(size, Memory::pinned);
  } catch (const Error&) {
    return nullptr;  // the system has no more to lock, and pageable memory works too
  }
  return {buffer.get(), [pool = shared_from_this(), size, buffer](void*) {
            const std::lock_guard lock(pool->mutex_);
            pool->spare_.emplace(size, buffer);
          }};
}

}  // namespace foveal::vision::pipeline
