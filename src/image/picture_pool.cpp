#include "image/picture_pool.h"

#include "base/error.h"

namespace foveal::image {
namespace {

constexpr size_t kSlabs = 8;
constexpr size_t kAlignment = 256;

}  // namespace

PicturePool::PicturePool(gpu::Device device, size_t bytes)
    : device_(std::move(device)), slab_bytes_(bytes / kSlabs / kAlignment * kAlignment), most_slabs_(kSlabs) {}

gpu::Allocation PicturePool::try_take(size_t bytes) {
  std::unique_lock lock(mutex_);
  std::byte* piece = cut(bytes);
  lock.unlock();
  return lend(piece);
}

gpu::Allocation PicturePool::take(size_t bytes, std::chrono::milliseconds patience, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::byte* piece = cut(bytes);
  while (piece == nullptr && !stuck_ && !slabs_.empty()) {
    const bool any = returned_.wait_for(lock, stop, patience, [this, seen = returns_] { return returns_ != seen; });
    if (stop.stop_requested()) break;
    stuck_ = !any;
    piece = cut(bytes);
  }
  lock.unlock();
  return lend(piece);
}

std::byte* PicturePool::cut(size_t bytes) {
  ensure(bytes > 0 && bytes <= slab_bytes_, "a picture fits a slab");
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  for (size_t i = 0; i < most_slabs_; ++i) {
    if (i == slabs_.size()) {
      try {
        slabs_.push_back({device_.allocate(slab_bytes_)});
      } catch (const Error&) {
        // The GPU has less to spare than the bound. If it has failed instead, the next call on it says so.
        most_slabs_ = i;
        break;
      }
    }
    size_t gap = 0;
    for (const auto& [start, end] : slabs_[i].lent) {
      if (start - gap >= bytes) break;
      gap = end;
    }
    if (slab_bytes_ - gap < bytes) continue;
    slabs_[i].lent.emplace(gap, gap + bytes);
    return slabs_[i].memory.get() + gap;
  }
  return nullptr;
}

gpu::Allocation PicturePool::lend(std::byte* piece) {
  if (piece == nullptr) return nullptr;
  return {piece, [pool = shared_from_this()](const std::byte* lent) { pool->take_back(lent); }};
}

void PicturePool::take_back(const std::byte* piece) {
  {
    const std::lock_guard lock(mutex_);
    // From the start of any other slab, the distance is too great to be a piece's.
    for (Slab& slab : slabs_) slab.lent.erase(gpu::address_of(piece) - gpu::address_of(slab.memory.get()));
    stuck_ = false;
    ++returns_;
  }
  returned_.notify_all();
}

}  // namespace foveal::image
