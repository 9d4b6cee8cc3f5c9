#include <algorithm>

#include "passes/lifetimes.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

using namespace ir;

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
  std::vector<bool> is_placed(plan.buffers.size());
  for (const size_t next : waiting) {
    Buffer& buffer = plan.buffers[next];
    std::vector<size_t> neighbours = lifetimes.overlapping(next);
    std::erase_if(neighbours, [&](size_t other) { return !is_placed[other]; });
    std::ranges::sort(neighbours, {}, offset_of);
    for (const size_t other : neighbours) {
      if (buffer.arena_offset + buffer.bytes <= offset_of(other)) break;
      const int64_t end = round_up(offset_of(other) + plan.buffers[other].bytes, kArenaAlignment);
      buffer.arena_offset = std::max(buffer.arena_offset, end);
    }
    is_placed[next] = true;
    plan.arena_bytes = std::max(plan.arena_bytes, round_up(buffer.arena_offset + buffer.bytes, kArenaAlignment));
  }
}

void verify_memory(const Plan& plan, const Target& target) {
  for (const Step& step : plan.steps) {
    for (const ValueId id : plan.tensors_of(plan.op(step))) {
      const Placement& placement = plan.placement(id);
      ensure(placement.buffer >= 0 && placement.offset >= 0, "every value that a step uses has a place");
      const auto element = static_cast<int64_t>(size_of(plan.graph[id].dtype));
      ensure((placement.offset + plan.reach(id)) * element <= plan.buffer(id).bytes, "a value lies within its buffer");
    }
  }
  const Lifetimes lifetimes(plan, target);
  for (const size_t a : arena_buffers(plan)) {
    const Buffer& first = plan.buffers[a];
    ensure(first.arena_offset + first.bytes <= plan.arena_bytes, "a buffer lies within the arena");
    for (const size_t b : lifetimes.overlapping(a)) {
      const Buffer& second = plan.buffers[b];
      const bool apart = first.arena_offset + first.bytes <= second.arena_offset ||
                         second.arena_offset + second.bytes <= first.arena_offset;
      ensure(apart, "buffers that are in use together lie apart");
    }
  }
}

}  // namespace foveal::passes
