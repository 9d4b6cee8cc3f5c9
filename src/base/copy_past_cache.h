#pragma once

#include <cstddef>

namespace foveal {

/// Copies bytes that a device will read and this core will not. They go straight to memory, which spares reading the
/// target first, and keeps it from pushing the caller's data out of the cache. All are visible once this is destroyed.
class CopyPastCache {
 public:
  static constexpr size_t kLongestRun = 8;

  explicit CopyPastCache(std::byte* to) : to_(to) {}
  CopyPastCache(const CopyPastCache&) = delete;
  CopyPastCache& operator=(const CopyPastCache&) = delete;
  ~CopyPastCache();

  void append(const std::byte* from, size_t bytes);
  /// Appends `count` runs of 1 to kLongestRun bytes, whose starts lie `pitch` apart. Meanwhile it prefetches what
  /// lies `ahead` bytes on, which need not exist.
  void gather(const std::byte* from, size_t count, size_t run_bytes, size_t pitch, size_t ahead);

 private:
  std::byte* to_;
};

}  // namespace foveal
