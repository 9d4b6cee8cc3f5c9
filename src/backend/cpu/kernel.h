#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "backend/cpu/memory.h"
#include "backend/cpu/simd/routines.h"
#include "backend/weight_store.h"
#include "base/thread_pool.h"
#include "ir/call.h"
#include "ir/plan.h"

namespace foveal::backend::cpu {

/// What kernels are made for.
struct Machine {
  const Routines* routines = nullptr;
  int threads = 1;
  bool bf16 = false;  ///< whether convolutions may multiply in BF16
  std::shared_ptr<WeightStore> weights = std::make_shared<WeightStore>();
  Tally weight_bytes;
  Tally working_bytes;
};

/// A value as a kernel needs to know it.
struct Operand {
  Operand() = default;
  Operand(const ir::Plan& plan, ir::ValueId id)
      : buffer(plan.placement(id).buffer),
        offset(plan.placement(id).offset),
        dtype(plan.graph[id].dtype),
        shape(plan.graph[id].shape),
        strides(plan.placement(id).strides) {}

  int buffer = -1;
  int64_t offset = 0;
  DType dtype = DType::f32;
  Shape shape;
  Strides strides;
};

struct Interval {
  int64_t first = 0;
  int64_t end = 0;
  int64_t size() const { return end - first; }
  bool operator==(const Interval&) const = default;
};

/// Whole rows of its output that a kernel may leave unwritten, by Image::number_of. See RepeatedRows.
struct SparePixels {
  std::span<const Interval> intervals;  ///< in ascending order

  /// Whether all from `first` to `last` are spare.
  bool cover(int64_t first, int64_t last) const {
    const auto found = std::ranges::upper_bound(intervals, last, {}, &Interval::end);
    return found != intervals.end() && found->first <= first;
  }
};

/// The memory and threads of the call that is running.
struct Workspace {
  std::span<std::byte* const> buffers;
  Team& team;
  const ir::CallData& call;
  std::byte* scratch;  ///< for all threads; `own` follows it
  int64_t own_offset;
  int64_t own_pitch;
  SparePixels spare;

  template <class T>
  T* data(const Operand& operand) const {
    const int64_t bytes = operand.offset * static_cast<int64_t>(size_of(operand.dtype));
    return reinterpret_cast<T*>(buffers[static_cast<size_t>(operand.buffer)] + bytes);
  }
  /// The scratch memory of the thread in this seat of the team.
  std::byte* own(int seat) const { return scratch + own_offset + seat * own_pitch; }
};

/// An array's place in scratch memory.
template <class T>
struct Slot {
  int64_t offset = 0;
  T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
};

/// Lays arrays out in scratch memory, each on a cache line and with room for a vector past its end.
struct ScratchLayout {
  int64_t bytes = 0;

  template <class T>
  Slot<T> reserve(int64_t count) {
    const Slot<T> slot{bytes};
    bytes += round_up(count * static_cast<int64_t>(sizeof(T)), kCacheLine) + kCacheLine;
    return slot;
  }
};

/// Part of a step, with all its choices made. Immutable, so that executors share it.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::string name() const = 0;
  virtual bool in_bf16() const { return false; }
  virtual void run(const Workspace& workspace) const = 0;
  /// Called once, before any `run`. A kernel that has packed weights passes them to WeightStore::share.
  virtual void share_weights(WeightStore& /*store*/) {}

  int64_t shared_bytes() const { return shared_.bytes; }
  int64_t own_bytes() const { return own_.bytes; }

 protected:
  /// Scratch memory keeps nothing from one kernel to the next.
  ScratchLayout shared_;
  ScratchLayout own_;
};

/// The `part`-th of `parts` pieces of [0, count), whose sizes differ by at most 1.
constexpr Interval piece(int64_t count, int64_t parts, int64_t part) {
  const int64_t size = count / parts;
  const int64_t larger = count % parts;
  return {part * size + std::min(part, larger), (part + 1) * size + std::min(part + 1, larger)};
}

/// Calls `work(interval, seat)` on pieces of [0, count), in parallel where that pays. An item takes about
/// `item_cost` operations on scalars.
template <class Work>
void share_out(Team& team, int64_t count, int64_t item_cost, const Work& work) {
  constexpr int64_t kLeastTaskCost = 16384;
  constexpr int64_t kTasksPerThread = 4;
  if (count == 0) return;
  const int64_t worthwhile = ceil_div(count, ceil_div(kLeastTaskCost, std::max<int64_t>(item_cost, 1)));
  const int64_t tasks = std::min(worthwhile, team.size() * kTasksPerThread);
  team.run(tasks, [&](int64_t task, int seat) { work(piece(count, tasks, task), seat); });
}

}  // namespace foveal::backend::cpu
