#pragma once

#include <cstddef>

namespace foveal {

/// Copies bytes that a device will read and this core will not. They go straight to memory, which spares reading the
/// target first, and keeps it from pushing the caller's data out of the cache. All are visible once this is destroyed.
class CopyPastCache {
 public:
  explicit CopyPastCache(std::byte* to) : to_(to) {}
  CopyPastCache(const CopyPastCache&) = delete;
  CopyPastCache& operator=(const CopyPastCache&) = delete;
  ~CopyPastCache();

  void append(const std::byte* from, size_t bytes);

 private:
  std::byte* to_;
};

}  // namespace foveal
