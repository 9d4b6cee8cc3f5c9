#include "backend/cuda/staging.h"

#include "backend/cuda/block.h"
#include "backend/cuda/frame_upload.h"

namespace foveal::backend::cuda {
namespace {

using gpu::address_of;
using gpu::check;
using gpu::driver;

/// Kernels move up to this many bytes at once.
constexpr uintptr_t kVectorBytes = 16;
/// Room for a 1080p frame from the start, so that the usual first call allocates nothing.
constexpr size_t kFirstPixelBytes = size_t{8} << 20;

}  // namespace

Staging::Staging(const gpu::Device& device, const ir::Plan& plan)
    : device_(device), plan_(plan), inputs_(plan.graph.inputs.size()), outputs_(plan.graph.outputs.size()) {
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    const ir::Buffer& buffer = plan.buffers[i];
    if (buffer.space != ir::Space::input && buffer.space != ir::Space::output) continue;
    (buffer.space == ir::Space::input ? inputs_ : outputs_)[static_cast<size_t>(buffer.source)] = {
        i, static_cast<size_t>(buffer.bytes)};
  }
  for (const ir::Op& op : plan.graph.ops) {
    if (op.as<ir::Resample>() != nullptr) resample_ = &op;
  }
}

void Staging::require_device_pointer(const void* pointer, const char* role) const {
  // A stray address would fault, and a fault ends every use of the GPU in the process.
  if (!device_.owns(pointer))
    fail(ErrorKind::usage, "{} is said to be on cuda:{}, but its address is not", role, device_.ordinal());
}

bool Staging::is_used_in_place(Port& port, const TensorView& view, const char* role) const {
  if (view.memory != Memory::device) return false;
  if (view.data != port.verified || view.data == nullptr) require_device_pointer(view.data, role);
  port.verified = view.data;
  return reinterpret_cast<uintptr_t>(view.data) % kVectorBytes == 0;
}

std::byte* Staging::own_memory(Port& port) const {
  if (!port.on_device) port.on_device = device_.allocate(port.bytes);
  return port.on_device.get();
}

void Staging::before(const Call& call, CUstream stream, std::vector<std::byte*>& buffers) {
  ensure(call.inputs.size() == inputs_.size() && call.outputs.size() == outputs_.size(),
         "a call has a tensor for each port");
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Port& port = outputs_[i];
    if (port.bytes == 0) continue;
    const bool in_place = is_used_in_place(port, call.outputs[i], "an output");
    buffers[port.buffer] = in_place ? static_cast<std::byte*>(call.outputs[i].data) : own_memory(port);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Port& port = inputs_[i];
    const TensorView& view = call.inputs[i];
    if (port.bytes == 0) continue;
    const bool in_place = is_used_in_place(port, view, "an input");
    buffers[port.buffer] = in_place ? static_cast<std::byte*>(view.data) : own_memory(port);
    if (in_place) continue;
    const CUdeviceptr to = address_of(buffers[port.buffer]);
    if (view.memory == Memory::device) {
      check(driver().cuMemcpyDtoDAsync(to, address_of(view.data), port.bytes, stream), "aligning an input");
      continue;
    }
    check(driver().cuMemcpyHtoDAsync(to, view.data, port.bytes, stream), "uploading an input");
    ++transfers_.uploads;
    transfers_.uploaded_bytes += static_cast<int64_t>(port.bytes);
  }
  if (resample_ != nullptr) upload_frames(call.data.frames, stream);
}

void Staging::upload_frames(std::span<const FrameView> frames, CUstream stream) {
  const Shape& shape = plan_.graph[resample_->output()].shape;
  if (std::cmp_greater(frames.size(), shape[0]))
    fail(ErrorKind::usage, "{} frames do not fit a batch of {}", frames.size(), shape[0]);
  const ir::Resample& resample = *resample_->as<ir::Resample>();
  frames_.clear();
  Block needed;
  for (const FrameView& frame : frames) {
    frames_.push_back(ir::fit_frame(frame, resample.fit, static_cast<int>(shape[3]), static_cast<int>(shape[2]),
                                    resample.crop_ratio));
    if (frame.memory == Memory::device) {
      require_device_pointer(frame.data, "a frame");
    } else {
      needed.reserve(FrameUpload(frame).bytes());
    }
  }
  if (needed.bytes() > pixel_bytes_) {
    check(driver().cuStreamSynchronize(stream), "running the model");  // a queued call may read the old memory
    const size_t bytes = std::max(kFirstPixelBytes, needed.bytes() + needed.bytes() / 4);
    pixels_.reset();
    pixel_bytes_ = 0;
    pixels_ = device_.allocate(bytes);
    pixel_bytes_ = bytes;
  }

  Block block;
  for (size_t i = 0; i < frames.size(); ++i) {
    const FrameView& frame = frames[i];
    if (frame.memory == Memory::device) {
      if (frame.ready != nullptr)
        check(driver().cuStreamWaitEvent(stream, static_cast<CUevent>(frame.ready), 0), "waiting for a frame");
      continue;
    }
    const FrameUpload upload(frame);
    upload.queue(pixels_.get() + block.reserve(upload.bytes()), stream, frames_[i]);
    ++transfers_.uploads;
    transfers_.uploaded_bytes += static_cast<int64_t>(upload.bytes());
  }
}

void Staging::after(const Call& call, CUstream stream) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Port& port = outputs_[i];
    const TensorView& view = call.outputs[i];
    if (port.bytes == 0 || is_used_in_place(port, view, "an output")) continue;
    const CUdeviceptr from = address_of(port.on_device.get());
    if (view.memory == Memory::device) {
      check(driver().cuMemcpyDtoDAsync(address_of(view.data), from, port.bytes, stream), "copying an output");
      continue;
    }
    const bool is_pageable = view.memory == Memory::host;
    if (is_pageable && !port.pinned) port.pinned = device_.allocate_pinned(port.bytes);
    check(driver().cuMemcpyDtoHAsync(is_pageable ? port.pinned.get() : view.data, from, port.bytes, stream),
          "downloading an output");
    if (is_pageable) port.undelivered = view.data;
    ++transfers_.downloads;
    transfers_.downloaded_bytes += static_cast<int64_t>(port.bytes);
  }
}

void Staging::require_delivered() const {
  for (const Port& port : outputs_) {
    if (port.undelivered == nullptr) continue;
    fail(ErrorKind::usage, "a call with outputs in pageable memory must be waited for before the next");
  }
}

void Staging::discard() {
  for (Port& port : outputs_) port.undelivered = nullptr;
}

void Staging::deliver() {
  for (Port& port : outputs_) {
    if (port.undelivered != nullptr)
      std::memcpy(std::exchange(port.undelivered, nullptr), port.pinned.get(), port.bytes);
  }
}

}  // namespace foveal::backend::cuda
