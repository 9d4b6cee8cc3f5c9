#include "simulator/threads.h"

#include <array>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace foveal::simulator {

Position thread_index;
Position block_index;
Position grid_size;
alignas(128) char shared_memory[kMostSharedBytes];

namespace {

using boost::context::fiber;

constexpr int kUnitBytes = 16;
constexpr int kSpoilt = 0xff;

enum class Waiting { for_warp, for_block, for_nothing };

struct Copy {
  char* to;
  const void* from;
  int bytes;
  int group;
};

struct Barrier {
  unsigned phase = 0;
  std::optional<Copy> awaited;
};

struct Thread {
  fiber own;
  fiber scheduler;
  Waiting waiting = Waiting::for_block;
  size_t exchanges = 0;
  int groups = 0;
  std::vector<Copy> copies;
};

/// A fast lane can be one exchange ahead of a slow one, so two tables take turns.
using Exchanges = std::array<std::array<char, size_t{kWarpSize} * kMostExchangedBytes>, 2>;

// Never destroyed: a program may exit while a kernel runs.
auto& threads = *new std::vector<Thread>;
auto& warps = *new std::vector<Exchanges>;
auto& barriers = *new std::map<const char*, Barrier>;
unsigned shared_bytes = 0;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "simulator: thread %u of block %u breaks the rule that %s\n", thread_index.x, block_index.x,
               rule);
  std::abort();
}

Thread& current() { return threads[thread_index.x]; }

Barrier& barrier_at(const char* address) {
  require(barriers.contains(address), "a barrier is made before it is used");
  require(*address == 0, "nothing overwrites a barrier");
  return barriers[address];
}

void suspend(Waiting waiting) {
  Thread& thread = current();
  thread.waiting = waiting;
  thread.scheduler = std::move(thread.scheduler).resume();
}

/// Runs a warp to its next barrier, and returns whether it has more to do.
bool advance(unsigned first) {
  bool goes_on = false;
  do {
    for (thread_index.x = first; thread_index.x < first + kWarpSize; ++thread_index.x) {
      Thread& thread = current();
      if (thread.waiting != Waiting::for_nothing) thread.own = std::move(thread.own).resume();
      require((thread.waiting == Waiting::for_warp) == (threads[first].waiting == Waiting::for_warp),
              "all lanes take part in a warp's instruction");
      goes_on = goes_on || thread.waiting != Waiting::for_nothing;
    }
  } while (threads[first].waiting == Waiting::for_warp);
  return goes_on;
}

}  // namespace

void run(const Entry& entry, const Grid& grid, void* const* arguments) {
  static std::mutex one_kernel_at_a_time;
  const std::lock_guard lock(one_kernel_at_a_time);
  require(grid.threads % kWarpSize == 0 && grid.shared_bytes <= kMostSharedBytes, "a block fits the GPU");
  shared_bytes = grid.shared_bytes;
  warps.resize(grid.threads / kWarpSize);
  threads = std::vector<Thread>(grid.threads);
  for (Thread& thread : threads) {
    thread.own = fiber([&](fiber&& scheduler) {
      for (current().scheduler = std::move(scheduler); block_index.x < grid.blocks; suspend(Waiting::for_nothing)) {
        entry.call(arguments);
      }
      return std::move(current().scheduler);
    });
  }
  grid_size.x = grid.blocks;
  for (block_index.x = 0; block_index.x < grid.blocks; ++block_index.x) {
    std::memset(shared_memory, kSpoilt, shared_bytes);
    for (Thread& thread : threads) {
      thread.waiting = Waiting::for_block;
      thread.copies.clear();
    }
    for (bool goes_on = true; goes_on;) {
      goes_on = false;
      for (unsigned first = 0; first < grid.threads; first += kWarpSize) goes_on = advance(first) || goes_on;
    }
    for (const auto& [address, barrier] : barriers) require(!barrier.awaited, "a block outlasts its bulk copies");
    barriers.clear();
  }
  // Each fiber sees that no block is left, and ends.
  for (thread_index.x = 0; thread_index.x < grid.threads; ++thread_index.x) std::move(current().own).resume();
}

void synchronize_block() { suspend(Waiting::for_block); }

const void* exchange_in_warp(const void* own, unsigned bytes) {
  char* table = warps[thread_index.x / kWarpSize][current().exchanges++ % 2].data();
  std::memcpy(table + size_t{thread_index.x % kWarpSize} * bytes, own, bytes);
  suspend(Waiting::for_warp);
  return table;
}

void require_shared(const char* address) {
  const ptrdiff_t offset = address - shared_memory;
  require(offset >= 0 && offset % kUnitBytes == 0 && offset + kUnitBytes <= shared_bytes,
          "shared memory is used in aligned units within its size");
}

void start_copy(char* to, const void* from, int bytes) {
  require_shared(to);
  require(reinterpret_cast<uintptr_t>(from) % kUnitBytes == 0 && bytes <= kUnitBytes, "a copy's source is aligned");
  std::memset(to, kSpoilt, kUnitBytes);
  current().copies.push_back({to, from, bytes, current().groups});
}

void commit_copies() { ++current().groups; }

void wait_for_copies(int pending_groups) {
  std::erase_if(current().copies, [&](const Copy& copy) {
    if (copy.group >= current().groups - pending_groups) return false;
    std::memset(copy.to, 0, kUnitBytes);
    std::memcpy(copy.to, copy.from, static_cast<size_t>(copy.bytes));
    return true;
  });
}

void make_barrier(char* barrier) {
  require_shared(barrier);
  *barrier = 0;
  barriers[barrier] = {};
}

void start_bulk_copy(char* to, const void* from, int bytes, char* barrier) {
  require_shared(to);
  require_shared(to + bytes - kUnitBytes);
  require(reinterpret_cast<uintptr_t>(from) % kUnitBytes == 0, "a copy's source is aligned");
  require(!barrier_at(barrier).awaited, "a phase has one copy");
  std::memset(to, kSpoilt, static_cast<size_t>(bytes));
  barrier_at(barrier).awaited = Copy{to, from, bytes, 0};
}

void wait_for_phase(char* barrier, unsigned parity) {
  auto& [phase, awaited] = barrier_at(barrier);
  if (phase % 2 != parity) return;
  require(awaited.has_value(), "a phase that is waited for has a copy");
  std::memcpy(awaited->to, awaited->from, static_cast<size_t>(awaited->bytes));
  awaited.reset();
  ++phase;
}

}  // namespace foveal::simulator
