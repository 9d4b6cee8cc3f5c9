#include <algorithm>

#include "passes/passes.h"
#include "passes/precedence.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// When each buffer is in use.
class Lifetimes {
 public:
  Lifetimes(const Plan& plan, const Target& target) : precedence_(plan.steps.size()), users_(plan.buffers.size()) {
    for (int step = 0; static_cast<size_t>(step) < plan.steps.size(); ++step) {
      const Step& own = plan.steps[static_cast<size_t>(step)];
      for (const int earlier : own.after) precedence_.add(earlier, step);
      if (!target.parallel_steps && step > 0) precedence_.add(step - 1, step);
      for (const auto& ids : {inputs_of(plan.op(own)), plan.op(own).outputs}) {
        for (const ValueId id : ids) users_[static_cast<size_t>(plan.placement(id).buffer)].push_back(step);
      }
    }
  }

  bool overlap(size_t a, size_t b) const { return !ends_before(a, b) && !ends_before(b, a); }

 private:
  bool ends_before(size_t a, size_t b) const {
    return std::ranges::all_of(users_[a], [&](int earlier) {
      return std::ranges::all_of(users_[b], [&](int later) { return precedence_.before(earlier, later); });
    });
  }

  Precedence precedence_;
  std::vector<std::vector<int>> users_;
};

std::vector<size_t> arena_buffers(const Plan& plan) {
  std::vector<size_t> buffers;
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    if (plan.buffers[i].space == Space::arena) buffers.push_back(i);
  }
  return buffers;
}

}  // namespace

/// Largest first, each in the lowest gap that the buffers in use with it leave.
void pack_arena(Plan& plan, const Target& target) {
  const Lifetimes lifetimes(plan, target);
  std::vector<size_t> waiting = arena_buffers(plan);
  std::ranges::stable_sort(waiting, std::greater{}, [&](size_t i) { return plan.buffers[i].bytes; });
  const auto offset_of = [&](size_t i) { return plan.buffers[i].arena_offset; };
  std::vector<size_t> placed;  // by offset
  for (const size_t next : waiting) {
    Buffer& buffer = plan.buffers[next];
    for (const size_t other : placed) {
      if (buffer.arena_offset + buffer.bytes <= offset_of(other)) break;
      const int64_t end = round_up(offset_of(other) + plan.buffers[other].bytes, kArenaAlignment);
      if (end > buffer.arena_offset && lifetimes.overlap(next, other)) buffer.arena_offset = end;
    }
    placed.insert(std::ranges::upper_bound(placed, buffer.arena_offset, {}, offset_of), next);
    plan.arena_bytes = std::max(plan.arena_bytes, round_up(buffer.arena_offset + buffer.bytes, kArenaAlignment));
  }
}

void verify_memory(const Plan& plan, const Target& target) {
  for (const Step& step : plan.steps) {
    for (const auto& ids : {inputs_of(plan.op(step)), plan.op(step).outputs}) {
      for (const ValueId id : ids) {
        const Placement& placement = plan.placement(id);
        ensure(placement.buffer >= 0 && placement.offset >= 0, "every value that a step uses has a place");
        const auto element = static_cast<int64_t>(size_of(plan.graph[id].dtype));
        ensure((placement.offset + plan.reach(id)) * element <= plan.buffer(id).bytes,
               "a value lies within its buffer");
      }
    }
  }
  const Lifetimes lifetimes(plan, target);
  const std::vector<size_t> buffers = arena_buffers(plan);
  for (const size_t a : buffers) {
    const Buffer& first = plan.buffers[a];
    ensure(first.arena_offset + first.bytes <= plan.arena_bytes, "a buffer lies within the arena");
    for (const size_t b : buffers) {
      const Buffer& second = plan.buffers[b];
      const bool apart = first.arena_offset + first.bytes <= second.arena_offset ||
                         second.arena_offset + second.bytes <= first.arena_offset;
      ensure(a >= b || apart || !lifetimes.overlap(a, b), "buffers that are in use together lie apart");
    }
  }
}

}  // namespace foveal::passes
