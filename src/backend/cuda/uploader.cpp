#include "backend/cuda/uploader.h"

#include <algorithm>

#include "base/copy_past_cache.h"

namespace foveal::backend::cuda {
namespace {

using gpu::address_of;
using gpu::check;
using gpu::driver;

constexpr size_t kRelayPieceBytes = size_t{1} << 20;
/// As many as a stream that keeps up ever needs, so that the warm-up has allocated them all.
constexpr size_t kFirstRelayPieces = 3;
constexpr size_t kMostRelayPieces = 64;

/// Copies `bytes` of the packed rows, from `offset` on.
void pack_rows(const HostRows& rows, size_t offset, size_t bytes, std::byte* to) {
  CopyPastCache copy(to);
  size_t column = offset % rows.row_bytes;
  for (size_t row = offset / rows.row_bytes; bytes > 0; ++row, column = 0) {
    const size_t part = std::min(bytes, rows.row_bytes - column);
    const auto* first =
        static_cast<const std::byte*>(rows.first) + row / rows.band * rows.group_pitch + row % rows.band * rows.pitch;
    if (const size_t run = rows.run_bytes; run > 0) {
      copy.gather(first + column / run * rows.run_pitch, part / run, run, rows.run_pitch, rows.group_pitch);
    } else {
      copy.append(first + column, part);
    }
    bytes -= part;
  }
}

}  // namespace

void Uploader::queue(const HostRows& rows, Memory memory, std::byte* to, CUstream stream) {
  counts_.uploaded_bytes += static_cast<int64_t>(rows.bytes());
  if (memory == Memory::host) return relay(rows, to, stream);
  counts_.uploads += static_cast<int64_t>(rows.band);
  if (rows.band == 1 && (rows.groups == 1 || rows.group_pitch == rows.row_bytes))
    return check(driver().cuMemcpyHtoDAsync(address_of(to), rows.first, rows.bytes(), stream), "uploading");
  for (size_t row = 0; row < rows.band; ++row) {
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = static_cast<const std::byte*>(rows.first) + row * rows.pitch;
    copy.srcPitch = rows.group_pitch;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = address_of(to + row * rows.row_bytes);
    copy.dstPitch = rows.band * rows.row_bytes;
    copy.WidthInBytes = rows.row_bytes;
    copy.Height = rows.groups;
    check(driver().cuMemcpy2DAsync(&copy, stream), "uploading");
  }
}

void Uploader::relay(const HostRows& rows, std::byte* to, CUstream stream) {
  constexpr size_t kAlignment = 256;
  const size_t unit = kAlignment * std::max<size_t>(rows.run_bytes, 1);  // no run is cut
  for (size_t done = 0; done < rows.bytes();) {
    const size_t part = std::min(kRelayPieceBytes / unit * unit, rows.bytes() - done);
    if (room_ < part) take_piece();
    const Piece& piece = ring_.back();
    std::byte* place = piece.memory.get() + (kRelayPieceBytes - room_);
    team_.share(part, unit, rows.bytes(),
                [&](size_t offset, size_t bytes) { pack_rows(rows, done + offset, bytes, place + offset); });
    room_ = (room_ - part) / kAlignment * kAlignment;
    check(driver().cuMemcpyHtoDAsync(address_of(to + done), place, part, stream), "uploading");
    check(driver().cuEventRecord(piece.sent.get(), stream), "uploading");
    ++counts_.uploads;
    done += part;
  }
  team_.rest();
}

void Uploader::take_piece() {
  const auto new_piece = [&] {
    return Piece{device_.allocate_pinned(kRelayPieceBytes),
                 device_.make_event(CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC)};
  };
  while (ring_.size() < kFirstRelayPieces) ring_.insert(ring_.begin(), new_piece());
  // An event that was never recorded counts as reached.
  if (driver().cuEventQuery(ring_.front().sent.get()) == CUDA_ERROR_NOT_READY) {
    if (ring_.size() < kMostRelayPieces) {
      ring_.insert(ring_.begin(), new_piece());
    } else {
      check(driver().cuEventSynchronize(ring_.front().sent.get()), "uploading");
    }
  }
  std::rotate(ring_.begin(), ring_.begin() + 1, ring_.end());
  room_ = kRelayPieceBytes;
}

}  // namespace foveal::backend::cuda
