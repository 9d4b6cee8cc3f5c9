#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/hash.h"

namespace foveal::backend {

/// Finds packed weights by their content, so that programs which pack a layer alike hold one copy. It keeps nothing
/// alive. Each backend has its own, and so each model: digests can be forged, and must not reach another's weights.
class WeightStore {
 public:
  static std::string key_of(const void* content, size_t bytes) {
    return digest({static_cast<const char*>(content), bytes});
  }

  /// Null where no program has that content.
  std::shared_ptr<void> find(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? nullptr : entry->second.lock();
  }

  /// Nobody may write to the memory from now on.
  void add(const std::string& key, const std::shared_ptr<void>& memory) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * entries_.size() + 1;
    }
    entries_[key] = memory;
  }

  /// For host memory: replaces `count` values by an equal copy that is in use, or else offers them to later programs.
  template <class T>
  void share(std::shared_ptr<T>& values, int64_t count) {
    const std::string key = key_of(values.get(), static_cast<size_t>(count) * sizeof(T));
    if (const auto known = find(key)) values = std::static_pointer_cast<T>(known);
    add(key, values);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::weak_ptr<void>> entries_;
  size_t next_sweep_ = 0;
};

}  // namespace foveal::backend
