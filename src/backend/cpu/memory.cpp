#include "backend/cpu/memory.h"

#include <cstring>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/large_pages.h"

namespace foveal::backend::cpu {
namespace {

thread_local const Tally* current_tally = nullptr;

}  // namespace

Counting::Counting(const Tally& tally) : outer_(std::exchange(current_tally, &tally)) {}
Counting::~Counting() { current_tally = outer_; }

std::shared_ptr<std::byte> allocate_zeroed(int64_t bytes) {
  const bool large = static_cast<size_t>(bytes) >= kLargePageBytes;
  const std::align_val_t alignment{large ? kLargePageBytes : kCacheLine};
  void* memory = ::operator new(static_cast<size_t>(bytes), alignment, std::nothrow);
  if (memory == nullptr) {
    fail(ErrorKind::memory, "out of memory for {} MiB; use a smaller batch or input size", bytes >> 20);
  }
  prepare_pages(memory, static_cast<size_t>(bytes));
  std::memset(memory, 0, static_cast<size_t>(bytes));
  const std::shared_ptr<std::byte> owned(static_cast<std::byte*>(memory),
                                         [alignment](std::byte* block) { ::operator delete(block, alignment); });
  return current_tally == nullptr ? owned : current_tally->count(owned, static_cast<size_t>(bytes));
}

std::shared_ptr<float> allocate_floats(int64_t count) {
  return std::reinterpret_pointer_cast<float>(allocate_zeroed(count * kFloatBytes));
}

}  // namespace foveal::backend::cpu
