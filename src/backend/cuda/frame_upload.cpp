#include "backend/cuda/frame_upload.h"

#include <algorithm>
#include <span>

namespace foveal::backend::cuda {
namespace {

/// Shrinking by a whole factor, the linear filter reads the middle one of each group of rows or columns, or blends the
/// middle two evenly: from 1080p to 640, one in three.
struct Picks {
  size_t factor = 1;

  Picks(int size, int fitted_size) {
    if (size % fitted_size == 0 && size / fitted_size > 2) factor = static_cast<size_t>(size / fitted_size);
  }
  size_t first() const { return (factor - 1) / 2; }
  size_t band() const { return factor % 2 == 0 ? 2 : 1; }
};

/// Makes `fitted` describe the packed rows, but for their place.
HostRows rows_to_read(const FrameView& frame, Memory memory, ir::Filter filter, portable::FittedFrame& fitted) {
  const auto pitch = static_cast<size_t>(frame.pitch);
  HostRows rows = {frame.data, static_cast<size_t>(ir::row_bytes(frame)), static_cast<size_t>(frame.stored_height()),
                   pitch};
  const bool may_skip = filter == ir::Filter::linear && !frame.turn.transpose;
  const uint8_t* first = frame.data;
  if (const Picks down(frame.height, fitted.fitted_height);
      may_skip && down.factor > 1 && pitch <= INT32_MAX / down.factor) {
    first += down.first() * pitch;
    rows.groups /= down.factor;
    rows.group_pitch *= down.factor;
    rows.band = down.band();
    rows.pitch = pitch;
    fitted.height = static_cast<int>(rows.groups * rows.band);
    fitted.step_y = static_cast<double>(rows.band);
  }
  // The GPU fetches pinned rows by itself, and only whole.
  if (const Picks across(frame.width, fitted.fitted_width); may_skip && across.factor > 1 && memory == Memory::host) {
    first += across.first() * fitted.pixel_bytes;
    rows.run_bytes = across.band() * fitted.pixel_bytes;
    rows.run_pitch = across.factor * fitted.pixel_bytes;
    rows.row_bytes = rows.row_bytes / across.factor * across.band();
    fitted.width = static_cast<int>(rows.row_bytes / fitted.pixel_bytes);
    fitted.step_x = static_cast<double>(across.band());
  }
  rows.first = first;
  fitted.pitch = static_cast<int64_t>(rows.row_bytes);
  return rows;
}

}  // namespace

FrameUpload::FrameUpload(const FrameView& frame, Memory memory, ir::Filter filter, portable::FittedFrame& fitted)
    : frame_(frame), memory_(memory), fitted_(fitted) {
  if (frame.format != PixelFormat::yuv) {
    rows_ = rows_to_read(frame, memory, filter, fitted);
    bytes_ = rows_.bytes();
    return;
  }
  const auto plane = [](const uint8_t* data, int64_t bytes) {
    return Stretch{reinterpret_cast<uintptr_t>(data), reinterpret_cast<uintptr_t>(data + bytes)};
  };
  const int64_t chroma_bytes = ir::chroma_plane_bytes(frame);
  std::array planes = {plane(frame.data, ir::plane_bytes(frame)), plane(frame.yuv.cb, chroma_bytes),
                       plane(frame.yuv.cr, chroma_bytes)};
  std::ranges::sort(planes, {}, &Stretch::first);
  for (const Stretch& next : planes) {
    if (count_ == 0 || next.first > stretches_[count_ - 1].end) stretches_[count_++] = {next.first, next.end, bytes_};
    Stretch& last = stretches_[count_ - 1];
    last.end = std::max(last.end, next.end);
    bytes_ = last.offset + (last.end - last.first);
  }
}

void FrameUpload::queue(Uploader& uploader, std::byte* to, CUstream stream) const {
  const auto* base = reinterpret_cast<const unsigned char*>(to);
  if (frame_.format != PixelFormat::yuv) {
    uploader.queue(rows_, memory_, to, stream);
    fitted_.data = base;
    return;
  }
  for (const Stretch& stretch : std::span(stretches_).first(count_)) {
    uploader.queue({reinterpret_cast<const void*>(stretch.first), stretch.end - stretch.first}, memory_,
                   to + stretch.offset, stream);
    const auto move = [&](const uint8_t* plane, const unsigned char*& moved) {
      const auto address = reinterpret_cast<uintptr_t>(plane);
      if (address >= stretch.first && address < stretch.end) moved = base + stretch.offset + (address - stretch.first);
    };
    move(frame_.data, fitted_.data);
    move(frame_.yuv.cb, fitted_.cb);
    move(frame_.yuv.cr, fitted_.cr);
  }
}

}  // namespace foveal::backend::cuda
