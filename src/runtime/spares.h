#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace foveal::runtime {

/// Things that are costly to make, kept between uses by any thread. It holds as many as were ever in use at once.
template <class T>
class Spares {
 public:
  /// The one that was used last, or null.
  std::unique_ptr<T> take() {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) return nullptr;
    std::unique_ptr<T> spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void add(std::unique_ptr<T> spare) {
    const std::lock_guard lock(mutex_);
    spares_.push_back(std::move(spare));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> spares_;
};

}  // namespace foveal::runtime
