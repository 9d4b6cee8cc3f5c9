#include "backend/cpu/memory.h"

#include <cstring>
#include <new>

#include "base/error.h"
#include "base/large_pages.h"

namespace foveal::backend::cpu {

std::shared_ptr<std::byte> allocate_zeroed(int64_t bytes) {
  const bool large = static_cast<size_t>(bytes) >= kLargePageBytes;
  const std::align_val_t alignment{large ? kLargePageBytes : kCacheLine};
  void* memory = ::operator new(static_cast<size_t>(bytes), alignment, std::nothrow);
  if (memory == nullptr) {
    fail(ErrorKind::device, "out of memory for {} MiB; use a smaller batch or input size", bytes >> 20);
  }
  if (large) prefer_large_pages(memory, static_cast<size_t>(bytes));
  std::memset(memory, 0, static_cast<size_t>(bytes));
  return {static_cast<std::byte*>(memory), [alignment](std::byte* block) { ::operator delete(block, alignment); }};
}

std::shared_ptr<float> allocate_floats(int64_t count) {
  return std::reinterpret_pointer_cast<float>(allocate_zeroed(count * kFloatBytes));
}

}  // namespace foveal::backend::cpu
