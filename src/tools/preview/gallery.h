#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <span>

#include "vision/pipeline.h"

namespace foveal::tools::preview {

/// A result as viewers get it.
struct Still {
  vision::SourceId source = 0;
  int64_t serial = 0;  ///< above that of every earlier still
  int64_t index = 0;
  int width = 0;  ///< of the frame, which the boxes refer to
  int height = 0;
  std::vector<vision::Detection> detections;
  std::string jpeg;
};

struct Wish {
  vision::SourceId source = 0;
  int64_t seen = 0;  ///< the serial of the still that the viewer has
  int size = 0;      ///< the longest side that it has room for
};

/// The newest result of each source that somebody has lately asked for. A viewer's own thread takes the pixels and
/// encodes them, once for all viewers; however many there are, that takes at most a quarter of one thread's time.
class Gallery {
 public:
  using Stills = std::vector<std::shared_ptr<const Still>>;

  /// Costs one atomic load while nobody watches.
  void offer(const vision::Result& result);
  /// Waits up to a second for stills that the viewer has not seen.
  Stills fetch(std::span<const Wish> wishes);
  /// Ends every wait, now and later.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  struct Slot {
    Clock::time_point wanted_until;
    int size = 0;  ///< the largest that is asked for
    Clock::time_point size_until;
    std::optional<vision::Result> waiting;
    std::shared_ptr<const Still> still;
  };
  using Slots = std::map<vision::SourceId, Slot>;

  Slots take_unwanted(Clock::time_point now);
  Stills unseen(std::span<const Wish> wishes) const;
  void render_waiting(std::unique_lock<std::mutex>& lock);

  std::atomic<bool> watched_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  Slots slots_;
  int64_t serial_ = 0;
  bool rendering_ = false;
  bool closed_ = false;
  Clock::time_point rest_until_;
};

}  // namespace foveal::tools::preview
