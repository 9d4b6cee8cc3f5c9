#include "backend/cuda/frame_upload.h"

#include <algorithm>
#include <span>

#include "gpu/device.h"

namespace foveal::backend::cuda {

using gpu::address_of;
using gpu::check;
using gpu::driver;

FrameUpload::FrameUpload(const FrameView& frame) : frame_(frame) {
  if (frame.format != PixelFormat::yuv) {
    bytes_ = static_cast<size_t>(ir::row_bytes(frame) * frame.stored_height());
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

void FrameUpload::queue(std::byte* to, CUstream stream, portable::FittedFrame& fitted) const {
  const auto* base = reinterpret_cast<const unsigned char*>(to);
  if (frame_.format != PixelFormat::yuv) {
    queue_rows(to, stream);
    fitted.data = base;
    fitted.pitch = ir::row_bytes(frame_);
    return;
  }
  for (const Stretch& stretch : std::span(stretches_).first(count_)) {
    check(driver().cuMemcpyHtoDAsync(address_of(to + stretch.offset), reinterpret_cast<const void*>(stretch.first),
                                     stretch.end - stretch.first, stream),
          "uploading a frame");
    const auto move = [&](const uint8_t* plane, const unsigned char*& moved) {
      const auto address = reinterpret_cast<uintptr_t>(plane);
      if (address >= stretch.first && address < stretch.end) moved = base + stretch.offset + (address - stretch.first);
    };
    move(frame_.data, fitted.data);
    move(frame_.yuv.cb, fitted.cb);
    move(frame_.yuv.cr, fitted.cr);
  }
}

void FrameUpload::queue_rows(std::byte* to, CUstream stream) const {
  if (frame_.pitch == ir::row_bytes(frame_)) {
    return check(driver().cuMemcpyHtoDAsync(address_of(to), frame_.data, bytes_, stream), "uploading a frame");
  }
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = frame_.data;
  copy.srcPitch = static_cast<size_t>(frame_.pitch);
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = address_of(to);
  copy.dstPitch = copy.WidthInBytes = static_cast<size_t>(ir::row_bytes(frame_));
  copy.Height = static_cast<size_t>(frame_.stored_height());
  check(driver().cuMemcpy2DAsync(&copy, stream), "uploading a frame");
}

}  // namespace foveal::backend::cuda
