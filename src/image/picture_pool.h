#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "gpu/device.h"

namespace foveal::image {

/// GPU memory for pictures of any size, up to a bound. It is cut from a few large slabs that are kept, because
/// allocating costs more than decoding does and freeing waits for the whole GPU.
class PicturePool : public std::enable_shared_from_this<PicturePool> {
 public:
  /// Must be made by std::make_shared: what it lends keeps it alive.
  PicturePool(gpu::Device device, size_t bytes);

  size_t largest_picture() const { return slab_bytes_; }

  /// Null if there is no room now. The memory comes back when the last copy goes, on any thread.
  gpu::Allocation try_take(size_t bytes);
  /// Sleeps until there is room. Null after `stop`, or once nothing has come back for `patience`; from then until
  /// something does, it does not wait again.
  gpu::Allocation take(size_t bytes, std::chrono::milliseconds patience, const std::stop_token& stop);

 private:
  struct Slab {
    gpu::Allocation memory;
    std::map<size_t, size_t> lent;  ///< from each piece's start to its end
  };

  std::byte* cut(size_t bytes);
  gpu::Allocation lend(std::byte* piece);
  void take_back(const std::byte* piece);

  const gpu::Device device_;
  const size_t slab_bytes_;

  std::mutex mutex_;
  std::condition_variable_any returned_;
  std::vector<Slab> slabs_;
  size_t most_slabs_;
  bool stuck_ = false;
  uint64_t returns_ = 0;
};

}  // namespace foveal::image
