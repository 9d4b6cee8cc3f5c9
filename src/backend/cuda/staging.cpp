#include "backend/cuda/staging.h"

#include "backend/cuda/block.h"
#include "backend/cuda/whereabouts.h"

namespace foveal::backend::cuda {
namespace {

using gpu::address_of;
using gpu::check;
using gpu::driver;

/// Kernels move up to this many bytes at once.
constexpr uintptr_t kVectorBytes = 16;
/// Room for a 1080p frame from the start, so that the usual first call allocates nothing.
constexpr size_t kFirstPixelBytes = size_t{8} << 20;

bool is_used_in_place(const TensorView& view) {
  return view.memory == Memory::device && view.strides.empty() && address_of(view.data) % kVectorBytes == 0;
}

}  // namespace

Staging::Staging(const GpuState& gpu, const ir::Plan& plan)
    : device_(gpu.device),
      plan_(plan),
      inputs_(plan.graph.inputs.size()),
      outputs_(plan.graph.outputs.size()),
      team_(gpu.settings.threads),
      uploader_(gpu.device, transfers_, team_) {
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    const ir::Buffer& buffer = plan.buffers[i];
    if (buffer.space != ir::Space::input && buffer.space != ir::Space::output) continue;
    const bool is_input = buffer.space == ir::Space::input;
    const auto port = static_cast<size_t>(buffer.source);
    (is_input ? inputs_ : outputs_)[port] = {(is_input ? plan.graph.inputs : plan.graph.outputs)[port].name, i,
                                             static_cast<size_t>(buffer.bytes)};
  }
  for (const ir::Op& op : plan.graph.ops) {
    if (op.as<ir::Resample>() != nullptr) resample_ = &op;
  }
  if (resample_ == nullptr) copier_.emplace(gpu);
}

std::byte* Staging::place_for(Port& port, const TensorView& view, std::string_view role) const {
  ensure(view.strides.empty() || (copier_ && view.memory != Memory::host), "the GPU can reach a strided tensor");
  port.memory = checked_memory(reach_of(view), view.memory, device_.ordinal(), role, port.name);
  if (is_used_in_place(view)) return static_cast<std::byte*>(view.data);
  if (!port.on_device) port.on_device = device_.allocate(port.bytes);
  return port.on_device.get();
}

void Staging::before(const Call& call, CUstream stream, std::vector<std::byte*>& buffers) {
  ensure(call.inputs.size() == inputs_.size() && call.outputs.size() == outputs_.size(),
         "a call has a tensor for each port");
  took_pageable_ = false;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Port& port = outputs_[i];
    if (port.bytes > 0) buffers[port.buffer] = place_for(port, call.outputs[i], "output");
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Port& port = inputs_[i];
    const TensorView& view = call.inputs[i];
    if (port.bytes == 0) continue;
    std::byte* to = buffers[port.buffer] = place_for(port, view, "input");
    took_pageable_ |= port.memory == Memory::host;
    if (!view.strides.empty()) {
      copier_.value().gather(view, to, stream);
      if (port.memory == Memory::device) continue;
      ++transfers_.uploads;
      transfers_.uploaded_bytes += static_cast<int64_t>(port.bytes);
    } else if (port.memory != Memory::device) {
      uploader_.queue({view.data, port.bytes}, port.memory, to, stream);
    } else if (!is_used_in_place(view)) {
      check(driver().cuMemcpyDtoDAsync(address_of(to), address_of(view.data), port.bytes, stream), "aligning an input");
    }
  }
  if (resample_ != nullptr) upload_frames(call.data.frames, stream);
}

Memory Staging::memory_of(const FrameView& frame) const {
  const auto of_plane = [&](const uint8_t* data, int64_t bytes) {
    const Reach reach = {reinterpret_cast<std::byte*>(const_cast<uint8_t*>(data)), static_cast<size_t>(bytes)};
    return checked_memory(reach, frame.memory, device_.ordinal(), "a frame");
  };
  const Memory memory = of_plane(frame.data, ir::plane_bytes(frame));
  if (frame.format != PixelFormat::yuv) return memory;
  // One pageable plane makes all of them so.
  const int64_t chroma_bytes = ir::chroma_plane_bytes(frame);
  return std::min({memory, of_plane(frame.yuv.cb, chroma_bytes), of_plane(frame.yuv.cr, chroma_bytes)});
}

void Staging::upload_frames(std::span<const FrameView> frames, CUstream stream) {
  const Shape& shape = plan_.graph[resample_->output()].shape;
  if (std::cmp_greater(frames.size(), shape[0]))
    fail(ErrorKind::usage, "{} frames do not fit a batch of {}", frames.size(), shape[0]);
  const ir::Resample& resample = *resample_->as<ir::Resample>();
  frames_.resize(frames.size());
  uploads_.clear();
  Block needed;
  for (size_t i = 0; i < frames.size(); ++i) {
    const FrameView& frame = frames[i];
    frames_[i] =
        ir::fit_frame(frame, resample.fit, static_cast<int>(shape[3]), static_cast<int>(shape[2]), resample.crop_ratio);
    if (const Memory memory = memory_of(frame); memory != Memory::device) {
      took_pageable_ |= memory == Memory::host;
      needed.reserve(uploads_.emplace_back(frame, memory, resample.filter, frames_[i]).bytes());
    } else if (frame.ready != nullptr) {
      check(driver().cuStreamWaitEvent(stream, static_cast<CUevent>(frame.ready), 0), "waiting for a frame");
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
  for (const FrameUpload& upload : uploads_) {
    upload.queue(uploader_, pixels_.get() + block.reserve(upload.bytes()), stream);
  }
}

void Staging::after(const Call& call, CUstream stream) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Port& port = outputs_[i];
    const TensorView& view = call.outputs[i];
    if (port.bytes == 0 || is_used_in_place(view)) continue;
    const CUdeviceptr from = address_of(port.on_device.get());
    if (!view.strides.empty()) {
      copier_.value().scatter(port.on_device.get(), view, stream);
    } else if (port.memory == Memory::device) {
      check(driver().cuMemcpyDtoDAsync(address_of(view.data), from, port.bytes, stream), "copying an output");
    } else {
      const bool is_pageable = port.memory == Memory::host;
      if (is_pageable && !port.pinned) port.pinned = device_.allocate_pinned(port.bytes);
      check(driver().cuMemcpyDtoHAsync(is_pageable ? port.pinned.get() : view.data, from, port.bytes, stream),
            "downloading an output");
      if (is_pageable) port.undelivered = view.data;
    }
    if (port.memory == Memory::device) continue;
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
  team_.rest();
}

void Staging::deliver() {
  for (Port& port : outputs_) {
    auto* to = static_cast<std::byte*>(std::exchange(port.undelivered, nullptr));
    if (to == nullptr) continue;
    team_.share(port.bytes, 1, port.bytes,
                [&](size_t offset, size_t bytes) { std::memcpy(to + offset, port.pinned.get() + offset, bytes); });
  }
  team_.rest();
}

}  // namespace foveal::backend::cuda
