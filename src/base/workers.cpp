#include "base/workers.h"

namespace foveal {

void Workers::add(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  taken_.wait(lock, [&] { return tasks_.size() < most_queued_; });
  if (idle_ <= tasks_.size() && std::ssize(threads_) < most_threads_) threads_.emplace_back([this] { serve(); });
  tasks_.push_back(std::move(task));
  lock.unlock();
  added_.notify_one();
}

void Workers::finish() {
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  added_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Workers::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    ++idle_;
    added_.wait(lock, [&] { return finishing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    taken_.notify_one();
    task();
  }
}

}  // namespace foveal
