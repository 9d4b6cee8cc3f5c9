#pragma once

#include <map>
#include <mutex>

#include "runtime/model.h"

namespace foveal::vision::pipeline {

/// Page-locked buffers, which a GPU reads without the host's help. Locking pages takes milliseconds, so they are kept.
class PinnedPool : public std::enable_shared_from_this<PinnedPool> {
 public:
  explicit PinnedPool(runtime::Model model) : model_(std::move(model)) {}

  /// Null where the pool has reached its limit. The last copy to go gives the buffer back, on any thread.
  std::shared_ptr<void> take(size_t bytes);

 private:
  static constexpr size_t kMostBytes = size_t{1} << 29;

  const runtime::Model model_;
  std::mutex mutex_;
  std::multimap<size_t, std::shared_ptr<void>> spare_;
  size_t allocated_ = 0;
};

}  // namespace foveal::vision::pipeline
