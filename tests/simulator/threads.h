// A simulated GPU runs one block at a time, with a fiber for each of its threads.
// Simulated kernels include this too, so it is kept light.
#pragma once

namespace foveal::simulator {

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMostSharedBytes = 163 * 1024;
constexpr unsigned kMostExchangedBytes = 48;

struct Position {
  unsigned x;
};

extern Position thread_index;
extern Position block_index;
extern Position grid_size;
/// Filled with NaN before each block.
extern char shared_memory[];

/// A kernel as its library exports it.
struct Entry {
  void (*call)(void* const* arguments);
  unsigned long argument_bytes[4];  ///< ends with 0
};

struct Grid {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
};

void run(const Entry& entry, const Grid& grid, void* const* arguments);

void synchronize_block();
/// Hands in this lane's bytes, and returns those of all the warp's lanes, one after another.
const void* exchange_in_warp(const void* own, unsigned bytes);
/// Aborts unless 16 bytes there are aligned and within the block's shared memory.
void require_shared(const char* address);

/// A copy spoils its target at once and arrives only when it is waited for, so a wait too few or too early shows.
void start_copy(char* to, const void* from, int bytes);
void commit_copies();
void wait_for_copies(int pending_groups);

/// So does a bulk copy. A wait that would never end aborts.
void make_barrier(char* barrier);
void start_bulk_copy(char* to, const void* from, int bytes, char* barrier);
void wait_for_phase(char* barrier, unsigned parity);

}  // namespace foveal::simulator
