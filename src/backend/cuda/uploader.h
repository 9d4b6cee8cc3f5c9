#pragma once

#include <vector>

#include "backend/backend.h"
#include "backend/cuda/copy_team.h"
#include "gpu/device.h"

namespace foveal::backend::cuda {

/// Bytes on the host, in `groups` that lie `group_pitch` apart, each of `band` rows that lie `pitch` apart.
struct HostRows {
  const void* first = nullptr;
  size_t row_bytes = 0;
  size_t groups = 1;
  size_t group_pitch = 0;
  size_t band = 1;
  size_t pitch = 0;
  /// Unless 0, a row is itself made of runs of a few bytes that lie `run_pitch` apart. Only pageable rows can be.
  size_t run_bytes = 0;
  size_t run_pitch = 0;

  size_t bytes() const { return groups * band * row_bytes; }
};

/// Queues copies to the GPU without waiting for the stream, as the driver may for pageable memory. That goes through a
/// ring of pinned pieces, so one piece travels while the next is filled. The ring grows while the stream is behind,
/// up to a limit at which it does wait. The device's context must be current, and a change of stream be ordered.
class Uploader {
 public:
  /// `counts` gets each copy.
  Uploader(const gpu::Device& device, Transfers& counts, CopyTeam& team)
      : device_(device), counts_(counts), team_(team) {}

  /// Packs the rows at `to`. Pageable ones have been read when it returns.
  void queue(const HostRows& rows, Memory memory, std::byte* to, CUstream stream);

 private:
  struct Piece {
    gpu::Allocation memory;
    gpu::Event sent;
  };

  void relay(const HostRows& rows, std::byte* to, CUstream stream);
  void take_piece();

  const gpu::Device& device_;
  Transfers& counts_;
  CopyTeam& team_;
  std::vector<Piece> ring_;  ///< the oldest first; the last is being filled
  size_t room_ = 0;          ///< in the last
};

}  // namespace foveal::backend::cuda
