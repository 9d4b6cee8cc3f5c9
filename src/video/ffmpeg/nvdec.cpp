#include "video/ffmpeg/nvdec.h"

extern "C" {
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
}

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "video/module.h"

namespace foveal::video::ffmpeg {
namespace {

using gpu::address_of;
using gpu::check;
using gpu::driver;

/// The largest GPUs have seven engines.
constexpr int kPlaces = 14;

struct Waiting {
  std::condition_variable wake;
  bool admitted = false;
};

struct Places {
  std::mutex mutex;
  int free = kPlaces;
  std::deque<Waiting*>
      queue;  ///< served in order, or a file's thread would take its place again before a camera's woke
};

Places& places() {
  static auto* const instance = new Places;  // never destroyed: a reader may be a static object
  return *instance;
}

#if LIBAVCODEC_VERSION_MAJOR < 60
/// Before FFmpeg 6, NVDEC gets an output surface for each one that it decodes into, and three of both to spare for the
/// caller. One is enough here. As in FFmpeg's own pool for NVDEC, the frames have no memory until they are mapped.
bool use_fewer_surfaces(AVCodecContext& codec) {
  AVBufferRef* made = nullptr;
  if (avcodec_get_hw_frames_parameters(&codec, codec.hw_device_ctx, AV_PIX_FMT_CUDA, &made) < 0) return false;
  Owned<AVBufferRef> reference(made);
  auto& frames = *reinterpret_cast<AVHWFramesContext*>(made->data);
  frames.initial_pool_size += 1;
  frames.pool = av_buffer_pool_init(0, [](auto /*size*/) { return av_buffer_create(nullptr, 0, nullptr, nullptr, 0); });
  frames.free = [](AVHWFramesContext* freed) { av_buffer_pool_uninit(&freed->pool); };
  if (frames.pool == nullptr || av_hwframe_ctx_init(made) < 0) return false;
  codec.hw_frames_ctx = reference.release();
  return true;
}
#else
bool use_fewer_surfaces(AVCodecContext& /*codec*/) { return true; }
#endif

}  // namespace

Nvdec::Place::Place() {
  std::unique_lock lock(places().mutex);
  if (places().free > 0) {
    --places().free;
    return;
  }
  Waiting waiting;
  places().queue.push_back(&waiting);
  waiting.wake.wait(lock, [&] { return waiting.admitted; });
}

Nvdec::Place::~Place() {
  const std::lock_guard lock(places().mutex);
  if (places().queue.empty()) {
    ++places().free;
    return;
  }
  places().queue.front()->admitted = true;
  places().queue.front()->wake.notify_one();
  places().queue.pop_front();
}

struct Nvdec::Buffer {
  gpu::Allocation memory;
  gpu::Event ready;
};

/// Buffers of one size. It grows to as many as are held at once, and lives until the last frame has gone.
struct Nvdec::Pool {
  size_t bytes = 0;
  std::mutex mutex;
  std::vector<std::unique_ptr<Buffer>> spares;
};

const AVCodec* Nvdec::decoder_for(AVCodecID codec) {
  // For JPEG, NVDEC's interface leaves the entropy decoding to the CPU.
  if (codec == AV_CODEC_ID_MJPEG) return nullptr;
  void* position = nullptr;
  while (const AVCodec* decoder = av_codec_iterate(&position)) {
    if (decoder->id != codec || av_codec_is_decoder(decoder) == 0 || decoder->wrapper_name != nullptr) continue;
    for (int i = 0; const AVCodecHWConfig* way = avcodec_get_hw_config(decoder, i); ++i) {
      if (way->pix_fmt == AV_PIX_FMT_CUDA) return decoder;
    }
  }
  return nullptr;
}

Nvdec::Nvdec(int ordinal)
    : device_(ordinal),
      stream_(device_.make_stream()),
      finished_(device_.make_event(CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC)),
      ffmpeg_device_(av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA)) {
  if (!ffmpeg_device_) throw Refusal("this FFmpeg was built without NVDEC");
  // FFmpeg's own way to take the primary context would change its flags for the whole process.
  auto& cuda = *static_cast<AVCUDADeviceContext*>(reinterpret_cast<AVHWDeviceContext*>(ffmpeg_device_->data)->hwctx);
  cuda.cuda_ctx = device_.context();
  cuda.stream = stream_.get();
  if (av_hwdevice_ctx_init(ffmpeg_device_.get()) < 0) throw Refusal("FFmpeg cannot use the CUDA driver");
}

AVBufferRef* Nvdec::share_device() const { return own(av_buffer_ref(ffmpeg_device_.get())).release(); }

bool Nvdec::prepare(AVCodecContext& codec) const {
  const AVPixFmtDescriptor* format = av_pix_fmt_desc_get(codec.sw_pix_fmt);
  if (format == nullptr || format->nb_components < 3 || (format->flags & AV_PIX_FMT_FLAG_RGB) != 0) return false;
  // At an odd height, FFmpeg and NVDEC disagree on where chroma begins.
  if (codec.coded_width % 2 != 0 || codec.coded_height % 2 != 0) return false;
  return use_fewer_surfaces(codec);
}

Frame Nvdec::take(const AVFrame& surface, Pictures& pictures) {
  const AVPixelFormat format = reinterpret_cast<const AVHWFramesContext*>(surface.hw_frames_ctx->data)->sw_format;
  std::optional<FrameView> view = pictures.view_of(surface, format);
  if (!view)
    throw Refusal(fmt::format("NVDEC gives its pixels as {}, which cannot be read", av_get_pix_fmt_name(format)));

  // The planes lie one after another, so one copy takes them all.
  const uint8_t* first = surface.data[0];
  const int last = av_pix_fmt_count_planes(format) - 1;
  const int64_t last_rows = AV_CEIL_RSHIFT(surface.height, view->yuv.chroma_shift_y);
  ensure(surface.data[last] > first, "a surface's chroma follows its luma");
  const auto bytes = static_cast<size_t>(surface.data[last] - first + last_rows * surface.linesize[last]);
  if (!pool_ || pool_->bytes != bytes) {
    pool_ = std::make_shared<Pool>();
    pool_->bytes = bytes;
  }

  std::unique_ptr<Buffer> spare;
  if (const std::lock_guard lock(pool_->mutex); !pool_->spares.empty()) {
    spare = std::move(pool_->spares.back());
    pool_->spares.pop_back();
  }
  if (!spare) spare = std::make_unique<Buffer>(Buffer{device_.allocate(bytes), device_.make_event()});
  const std::shared_ptr<Buffer> buffer(spare.release(), [pool = pool_](Buffer* released) {
    const std::lock_guard lock(pool->mutex);
    pool->spares.emplace_back(released);
  });

  const gpu::Device::Scope scope(device_);
  const auto* moved = reinterpret_cast<const uint8_t*>(buffer->memory.get());
  check(driver().cuMemcpyDtoDAsync(address_of(moved), address_of(first), bytes, stream_.get()), "taking a frame");
  check(driver().cuEventRecord(buffer->ready.get(), stream_.get()), "taking a frame");
  for (const uint8_t** plane : {&view->data, &view->yuv.cb, &view->yuv.cr}) *plane = moved + (*plane - first);
  view->memory = Memory::device;
  view->ready = buffer->ready.get();
  return {.view = *view, .owner = buffer, .decoder = Decoder::nvdec};
}

void Nvdec::finish() const noexcept {
  // Errors are dropped: after a fault, nothing is left to wait for.
  CUcontext context = device_.context();
  if (driver().cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
  driver().cuEventRecord(finished_.get(), stream_.get());
  driver().cuEventSynchronize(finished_.get());
  driver().cuCtxPopCurrent(&context);
}

}  // namespace foveal::video::ffmpeg
