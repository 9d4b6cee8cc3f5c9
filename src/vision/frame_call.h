#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/context.h"

namespace foveal::vision {

/// All that a call of a plan on frames needs, whatever the task. It is made once, warmed up, and used again, so that a
/// call allocates nothing. The plan's outputs come down into pinned memory.
class FrameCall {
 public:
  /// The output at `fetched`, if the plan has one, is mostly unused room. It stays on the device, for `fetch`.
  explicit FrameCall(const runtime::Model& model, size_t fetched = SIZE_MAX);

  /// Starts a call on 1 to a batch of frames, whose pixels stay valid and unchanged until `wait` returns.
  void enqueue(std::span<const FrameView> frames, std::optional<void*> stream);
  /// Returns how many frames the call had.
  size_t wait();
  /// Waits for any call, and forgets it. Throws what made it fail.
  void reset();

  /// The part of the plan's `index`-th output that belongs to a frame, valid from `wait` to the next `enqueue`.
  template <class T>
  const T* output(size_t index, size_t frame) const {
    const Output& all = outputs_[index];
    return reinterpret_cast<const T*>(static_cast<const std::byte*>(all.memory.get()) + frame * all.frame_bytes);
  }

  /// The first `bytes` of that part of the fetched output, valid until the next `fetch` or `enqueue`.
  const void* fetch(size_t index, size_t frame, size_t bytes);

  runtime::Context& context() { return context_; }

 private:
  struct Output {
    std::shared_ptr<void> memory;
    size_t frame_bytes = 0;
  };

  std::vector<Output> outputs_;  ///< they outlive the call that `context_` waits for
  Output landing_;               ///< for `fetch`; it grows as needed
  runtime::Context context_;
  const int64_t batch_;
  const bool on_cpu_;
  std::vector<FrameView> frames_;
  bool in_flight_ = false;
};

}  // namespace foveal::vision
