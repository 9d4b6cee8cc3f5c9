#include "tools/preview/gallery.h"

#include <algorithm>
#include <utility>

#include "image/codecs.h"

namespace foveal::tools::preview {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWait = 1s;
/// How long a wish counts. A page that is open repeats it within kLongestWait.
constexpr auto kInterest = 3s;
/// Short enough to show every frame of a camera at 30 a second.
constexpr auto kShortestRound = 25ms;
constexpr int kRestPerWork = 3;

Still render(vision::Result result, int size) {
  const int width = result.picture->width();
  const int height = result.picture->height();
  const int64_t longest = std::max(width, height);
  const auto scaled = [&](int side) { return std::max<int64_t>(side * std::min<int64_t>(size, longest) / longest, 1); };
  image::Image small(scaled(width), scaled(height));
  result.picture->copy_to({small.pixel(0, 0), small.width(), small.height(), small.pitch(), PixelFormat::rgb});
  if (!result.classes.empty()) {
    // The page shows a classifier's best class as a box round the whole picture.
    const auto [id, label, score] = result.classes.front();
    result.found.detections = {{id, label, score, {0, 0, static_cast<float>(width), static_cast<float>(height)}}};
  }
  return {.source = result.source,
          .index = result.index,
          .width = width,
          .height = height,
          .detections = std::move(result.found.detections),
          .jpeg = image::encode_jpeg(small, {.quality = 80, .full_chroma = false})};
}

}  // namespace

void Gallery::offer(const vision::Result& result) {
  if (!watched_.load(std::memory_order_relaxed)) return;
  // Both are let go after the lock, since that gives frames back to their decoders.
  Slots unwanted;
  std::optional<vision::Result> replaced;
  const std::lock_guard lock(mutex_);
  unwanted = take_unwanted(Clock::now());
  const auto slot = slots_.find(result.source);
  if (slot == slots_.end() || !result.picture) return;
  replaced = std::exchange(slot->second.waiting, result);
  if (!replaced) changed_.notify_all();
}

Gallery::Stills Gallery::fetch(std::span<const Wish> wishes) {
  Slots unwanted;
  std::unique_lock lock(mutex_);
  const auto start = Clock::now();
  for (const Wish& wish : wishes) {
    Slot& slot = slots_[wish.source];
    slot.wanted_until = start + kInterest;
    if (wish.size < slot.size && start < slot.size_until) continue;
    slot.size = wish.size;
    slot.size_until = start + kLongestWait;
  }
  unwanted = take_unwanted(start);

  const auto deadline = start + kLongestWait;
  for (auto now = start;; now = Clock::now()) {
    Stills stills = unseen(wishes);
    if (!stills.empty() || closed_ || now >= deadline) return stills;
    if (rendering_ || std::ranges::none_of(slots_, [](const auto& slot) { return slot.second.waiting.has_value(); })) {
      changed_.wait_until(lock, deadline);
    } else if (now < rest_until_) {
      changed_.wait_until(lock, std::min(rest_until_, deadline));
    } else {
      render_waiting(lock);
    }
  }
}

void Gallery::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

Gallery::Slots Gallery::take_unwanted(Clock::time_point now) {
  Slots unwanted;
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    const auto current = slot++;
    if (current->second.wanted_until < now) unwanted.insert(slots_.extract(current));
  }
  watched_.store(!slots_.empty(), std::memory_order_relaxed);
  return unwanted;
}

Gallery::Stills Gallery::unseen(std::span<const Wish> wishes) const {
  Stills stills;
  for (const Wish& wish : wishes) {
    const auto slot = slots_.find(wish.source);
    // Not "greater": the viewer's serial may come from an earlier run of the program.
    if (slot != slots_.end() && slot->second.still && slot->second.still->serial != wish.seen) {
      stills.push_back(slot->second.still);
    }
  }
  return stills;
}

/// For all viewers, so that none starves behind another. The lock is open, and the slots may change, during each
/// picture.
void Gallery::render_waiting(std::unique_lock<std::mutex>& lock) {
  rendering_ = true;
  const auto start = Clock::now();
  std::exception_ptr failure;
  for (auto slot = slots_.begin(); slot != slots_.end() && !closed_;) {
    const vision::SourceId source = slot->first;
    if (auto result = std::exchange(slot->second.waiting, std::nullopt)) {
      const int size = slot->second.size;
      std::shared_ptr<Still> still;
      lock.unlock();
      try {
        still = std::make_shared<Still>(render(std::move(*result), size));
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (slot = slots_.find(source); still && slot != slots_.end()) {
        still->serial = ++serial_;
        slot->second.still = std::move(still);
      }
    }
    slot = slots_.upper_bound(source);
  }
  const auto end = Clock::now();
  rest_until_ = std::max(start + kShortestRound, end + (end - start) * kRestPerWork);
  rendering_ = false;
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace foveal::tools::preview
