#include "image/gpu_jpeg.h"

#include <algorithm>

#include "image/jpeg_engines.h"
#include "image/picture_pool.h"

namespace foveal::image {
namespace {

/// The engines idle at the start and the end of a batch, for about the time of one picture.
constexpr int kPicturesPerLane = 8;
constexpr int kLargestBatch = 128;
/// For a full pool. A caller who keeps every picture must get the rest from the CPU, and not wait for ever.
constexpr std::chrono::seconds kPatience{1};

struct Owner {
  gpu::Allocation pixels;
  gpu::Event ready;
};

struct Batch {
  std::vector<JpegEngines::Job> jobs;
  std::vector<std::shared_ptr<Owner>> owners;  ///< one for each job
};

/// nvJPEG refuses a batch as a whole. Halving it leaves only the bad files without an event.
void start(JpegEngines& engines, const Batch& batch, size_t first, size_t count) {
  if (count == 0) return;
  if (const gpu::Event ready = engines.start(std::span(batch.jobs).subspan(first, count))) {
    for (size_t i = first; i < first + count; ++i) batch.owners[i]->ready = ready;
  } else if (count > 1) {
    start(engines, batch, first, count / 2);
    start(engines, batch, first + count / 2, count - count / 2);
  }
}

FrameView layout_of(const JpegSurvey& file) {
  FrameView view = {.width = file.width, .height = file.height, .memory = Memory::device, .turn = file.turn};
  view.pitch = round_up(int64_t{view.stored_width()} * 3, 64);
  return view;
}

}  // namespace

struct GpuJpegDecoder::State {
  std::shared_ptr<PicturePool> pool;
  JpegEngines engines;  ///< goes first, and waits for what it writes to the pool
};

std::unique_ptr<GpuJpegDecoder> GpuJpegDecoder::open(int gpu_ordinal, std::string& why, size_t pool_bytes) {
  const gpu::Device device(gpu_ordinal);
  auto engines = JpegEngines::open(device, why);
  if (!engines) return nullptr;
  auto state = std::make_unique<State>(State{std::make_shared<PicturePool>(device, pool_bytes), std::move(*engines)});
  return std::unique_ptr<GpuJpegDecoder>(new GpuJpegDecoder(std::move(state)));
}

GpuJpegDecoder::GpuJpegDecoder(std::unique_ptr<State> state) : state_(std::move(state)) {}
GpuJpegDecoder::~GpuJpegDecoder() = default;

int GpuJpegDecoder::batch() const { return std::min(state_->engines.lanes() * kPicturesPerLane, kLargestBatch); }

std::vector<std::optional<GpuImage>> GpuJpegDecoder::decode(std::span<const JpegSurvey> files,
                                                            const std::stop_token& stop) {
  PicturePool& pool = *state_->pool;
  std::vector<std::optional<GpuImage>> images;
  Batch taken;
  for (const JpegSurvey& file : files) {
    if (std::ssize(taken.jobs) == batch()) break;
    FrameView view = layout_of(file);
    const auto bytes = static_cast<size_t>(view.pitch * view.stored_height());
    gpu::Allocation pixels;
    if (file.obstacle.empty() && bytes <= pool.largest_picture() && state_->engines.accepts(file.bytes)) {
      // Entries in hand go out before any wait: pictures may come back only after those have been passed on.
      pixels = images.empty() ? pool.take(bytes, kPatience, stop) : pool.try_take(bytes);
      if (!pixels && !images.empty()) break;
    }
    if (!pixels) {
      images.emplace_back();
      continue;
    }
    view.data = reinterpret_cast<const uint8_t*>(pixels.get());
    taken.jobs.push_back({file.bytes, pixels.get(), static_cast<size_t>(view.pitch)});
    taken.owners.push_back(std::make_shared<Owner>(Owner{std::move(pixels)}));
    images.emplace_back(GpuImage{view, taken.owners.back()});
  }
  if (stop.stop_requested()) return {};

  start(state_->engines, taken, 0, taken.jobs.size());
  auto owner = taken.owners.begin();
  for (auto& image : images) {
    if (!image) continue;
    image->view.ready = (*owner++)->ready.get();
    if (image->view.ready == nullptr) image.reset();
  }
  return images;
}

}  // namespace foveal::image
