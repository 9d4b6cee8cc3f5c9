#include "runtime/device.h"
#include "video/address.h"
#include "vision/pipeline.h"

namespace foveal::vision {
namespace {

/// Each batch size is compiled and tuned for itself, so there is only one besides 1. At 8 a GPU outruns its decoders
/// with a small network, and the host's cost of a call is spread thin.
constexpr int64_t kThroughputBatch = 8;
/// Up to here, single calls keep up, and a larger batch would only add its padding or its compilation.
constexpr size_t kFewImages = 256;
constexpr size_t kFewStreams = 4;

bool is_file(const VideoAddress& source) {
  try {
    return video::Address::parse(source.address).kind == video::Address::Kind::file;
  } catch (const Error&) {
    return false;  // the pipeline reports it
  }
}

bool needs_throughput(std::span<const Source> sources) {
  size_t images = 0;
  size_t streams = 0;
  for (const Source& source : sources) {
    if (const auto* list = std::get_if<ImageFiles>(&source)) {
      images += list->files.size();
    } else if (is_file(std::get<VideoAddress>(source))) {
      return true;
    } else {
      ++streams;
    }
  }
  return images > kFewImages || streams > kFewStreams;
}

}  // namespace

Predictor load_predictor_for(std::span<const Source> sources, const std::filesystem::path& model,
                             PredictorOptions options) {
  runtime::LoadOptions& load = load_options_of(options);
  // A CPU is kept busy by one image.
  if (load.batch == 0 && load.shapes.empty() && needs_throughput(sources) && runtime::gpu_of(load.device)) {
    try {
      load.batch = kThroughputBatch;
      return Predictor::load(model, options);
    } catch (const Error& error) {
      // Not every graph can be widened, and a file may fix another batch. Any other cause shows again below.
      if (error.kind() != ErrorKind::model && error.kind() != ErrorKind::usage) throw;
      load.batch = 0;
    }
  }
  return Predictor::load(model, options);
}

}  // namespace foveal::vision
