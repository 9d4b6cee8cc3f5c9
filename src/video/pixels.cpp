#include "video/pixels.h"

#include <mutex>

#include "backend/cpu/pixel_copy.h"
#include "backend/cuda/pixel_copy.h"
#include "ir/call.h"
#include "runtime/spares.h"

namespace foveal::video {
namespace {

/// The GPU counts pixels in 32 bits.
constexpr int64_t kMostPixels = int64_t{1} << 28;

void check_buffer(const PixelBuffer& to) {
  if (to.format == PixelFormat::grey || to.format == PixelFormat::yuv) {
    fail(ErrorKind::usage, "pixels can be taken as RGB, BGR, RGBA or BGRA");
  }
  if (to.data == nullptr) fail(ErrorKind::usage, "the buffer for a frame's pixels is null");
  if (to.width < 1 || to.height < 1 || int64_t{to.width} * to.height > kMostPixels) {
    fail(ErrorKind::usage, "pixels cannot be taken at {}x{}", to.width, to.height);
  }
  const int64_t row = int64_t{to.width} * bytes_per_pixel(to.format);
  if (to.pitch < row)
    fail(ErrorKind::usage, "the buffer's pitch is {}, less than the {} bytes of a row", to.pitch, row);
}

}  // namespace

struct PixelCopier::Devices {
  std::unique_ptr<backend::cuda::PixelDownload> take_download() {
    if (!gpu) fail(ErrorKind::usage, "a frame is in GPU memory, but no GPU is in use");
    if (auto spare = downloads.take()) return spare;
    const std::lock_guard lock(mutex);
    if (!kernel) kernel.emplace(*gpu, cache_folder);
    return std::make_unique<backend::cuda::PixelDownload>(*kernel);
  }

  std::optional<int> gpu;
  std::filesystem::path cache_folder;
  std::mutex mutex;
  std::optional<backend::cuda::PixelCopyKernel> kernel;
  runtime::Spares<backend::cuda::PixelDownload> downloads;
};

PixelCopier::PixelCopier(std::optional<int> gpu, std::filesystem::path cache_folder)
    : devices_(std::make_unique<Devices>()) {
  devices_->gpu = gpu;
  devices_->cache_folder = std::move(cache_folder);
}

PixelCopier::~PixelCopier() = default;

void PixelCopier::copy(const FrameView& frame, const PixelBuffer& to) const {
  check_buffer(to);
  const portable::FittedFrame fitted = ir::fit_frame(frame, ir::Fit::stretch, to.width, to.height);
  if (frame.memory != Memory::device) return backend::cpu::copy_pixels(fitted, to.format, to.data, to.pitch);
  auto download = devices_->take_download();
  download->copy(fitted, frame.ready, to.format, to.data, to.pitch);
  devices_->downloads.add(std::move(download));
}

}  // namespace foveal::video
