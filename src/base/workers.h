#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace foveal {

/// Threads that take long tasks from a queue in order, and sleep when it is empty. They start as they are needed.
class Workers {
 public:
  Workers(int most_threads, size_t most_queued) : most_threads_(most_threads), most_queued_(most_queued) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { finish(); }

  /// Sleeps while the queue is full. A task must not throw.
  void add(std::function<void()> task);
  /// Returns when every task has ended. None may be added afterwards.
  void finish();

 private:
  void serve();

  const int most_threads_;
  const size_t most_queued_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable taken_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_ = 0;
  bool finishing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace foveal
