#include "backend/cpu/memory.h"

#include <cstring>
#include <new>

#include "base/error.h"

namespace foveal::backend::cpu {

std::shared_ptr<std::byte> allocate_zeroed(int64_t bytes) {
  constexpr std::align_val_t kAlignment{kCacheLine};
  void* memory = ::operator new(static_cast<size_t>(bytes), kAlignment, std::nothrow);
  if (memory == nullptr) {
    fail(ErrorKind::device, "out of memory for {} MiB; use a smaller batch or input size", bytes >> 20);
  }
  std::memset(memory, 0, static_cast<size_t>(bytes));
  return {static_cast<std::byte*>(memory), [](std::byte* block) { ::operator delete(block, kAlignment); }};
}

std::shared_ptr<float> allocate_floats(int64_t count) {
  return std::reinterpret_pointer_cast<float>(allocate_zeroed(count * kFloatBytes));
}

}  // namespace foveal::backend::cpu
