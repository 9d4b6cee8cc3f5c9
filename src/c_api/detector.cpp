#include <algorithm>
#include <bit>

#include "c_api/handles.h"

using namespace foveal;
using namespace foveal::c_api;

struct foveal_detector_context {
  Labels labels;
  vision::DetectorContext context;
};

namespace {

foveal_detector_context* new_context(const foveal_detector* detector) {
  return new foveal_detector_context{required(detector, "detector").labels,
                                     vision::DetectorContext(detector->detector)};
}

}  // namespace

void foveal_results_destroy(foveal_results* results) { destroy(results); }

size_t foveal_results_frame_count(const foveal_results* results) { return results->frames.size(); }

const foveal_detection* foveal_results_detections(const foveal_results* results, size_t frame, size_t* count) {
  if (frame >= results->frames.size()) return give_array(std::span<const foveal_detection>(), count);
  return give_array(results->frames[frame].detections, count);
}

foveal_status foveal_results_details(const foveal_results* results, size_t frame, size_t index,
                                     foveal_details* details) {
  static_assert(sizeof(foveal_keypoint) == sizeof(image::Keypoint));
  return guarded([&] {
    const auto& frames = required(results, "results").frames;
    if (frame >= frames.size() || index >= frames[frame].details.size()) {
      fail(ErrorKind::usage, "the results have no detection {} in frame {}", index, frame);
    }
    const vision::Detection& found = frames[frame].details[index];
    *details = {.struct_size = sized(details, "foveal_details").struct_size,
                .keypoints = reinterpret_cast<const foveal_keypoint*>(found.keypoints.data()),
                .keypoint_count = found.keypoints.size()};
    if (const auto& mask = found.mask) {
      details->mask_runs = give_array(mask->runs, &details->mask_run_count);
      details->mask_width = mask->width;
      details->mask_height = mask->height;
    }
    if (const auto& box = found.rotated) {
      details->rotated = 1;
      std::ranges::copy(std::array{box->centre_x, box->centre_y}, details->centre);
      std::ranges::copy(std::array{box->width, box->height}, details->size);
      details->angle = box->angle;
      std::ranges::copy(std::bit_cast<std::array<float, 8>>(box->corners()), details->corners);
    }
  });
}

int32_t foveal_results_truncated(const foveal_results* results, size_t frame) {
  return frame < results->frames.size() && results->frames[frame].truncated ? 1 : 0;
}

foveal_status foveal_detector_load(const char* path, const foveal_load_options* load,
                                   const foveal_detector_options* options, foveal_detector** detector) {
  return create(detector, [&] {
    return new foveal_detector{load_subject<vision::Detector>(path_from_utf8(required_text(path, "path")),
                                                              to_detector_options(load, options))};
  });
}

foveal_status foveal_detector_load_bytes(const void* bytes, size_t size, const foveal_load_options* load,
                                         const foveal_detector_options* options, foveal_detector** detector) {
  return create(detector, [&] {
    const auto file =
        importer::ModelFile::parse(byte_array(bytes, size), "model", to_data_files(load), vision::fit_for_detection);
    return new foveal_detector{load_subject<vision::Detector>(file, to_detector_options(load, options))};
  });
}

void foveal_detector_destroy(foveal_detector* detector) { destroy(detector); }

const char* foveal_detector_device(const foveal_detector* detector) { return detector->device.c_str(); }

foveal_precision foveal_detector_precision(const foveal_detector* detector) {
  return static_cast<foveal_precision>(detector->detector.model().backend().precision());
}

const char* foveal_detector_family(const foveal_detector* detector) { return detector->family.c_str(); }

const char* foveal_detector_task(const foveal_detector* detector) { return name_of(detector->detector.task()).data(); }

int32_t foveal_detector_batch(const foveal_detector* detector) { return detector->detector.batch(); }

const char* const* foveal_detector_labels(const foveal_detector* detector, size_t* count) {
  return give_array(detector->label_pointers, count);
}

foveal_status foveal_detector_detect(const foveal_detector* detector, const foveal_frame* frames, size_t count,
                                     const foveal_detect_options* options, foveal_results** results) {
  return create(results, [&] {
    const auto found = required(detector, "detector").detector.detect(to_frames(frames, count), to_settings(options));
    return new foveal_results(detector->labels, found);
  });
}

foveal_status foveal_detector_context_create(const foveal_detector* detector, foveal_detector_context** context) {
  return create(context, [&] { return new_context(detector); });
}

void foveal_detector_context_destroy(foveal_detector_context* context) { destroy(context); }

foveal_status foveal_detector_context_enqueue(foveal_detector_context* context, const foveal_frame* frames,
                                              size_t count, const foveal_detect_options* options) {
  return guarded([&] { required(context, "context").context.enqueue(to_frames(frames, count), to_settings(options)); });
}

foveal_status foveal_detector_context_enqueue_on(foveal_detector_context* context, const foveal_frame* frames,
                                                 size_t count, const foveal_detect_options* options, void* stream) {
  return guarded(
      [&] { required(context, "context").context.enqueue(to_frames(frames, count), to_settings(options), stream); });
}

foveal_status foveal_detector_context_wait(foveal_detector_context* context, foveal_results** results) {
  return create(results, [&] {
    const auto found = required(context, "context").context.wait();
    return new foveal_results(context->labels, found);
  });
}

foveal_status foveal_detector_context_when_done(foveal_detector_context* context, foveal_callback done, void* user) {
  return guarded([&] { required(context, "context").context.context().when_done(to_function(done, user)); });
}

foveal_status foveal_detector_begin(const foveal_detector* detector, const foveal_frame* frame,
                                    const foveal_detect_options* options, foveal_detector_context** context) {
  return create(context, [&] {
    std::unique_ptr<foveal_detector_context> begun(new_context(detector));
    begun->context.enqueue(to_frames(frame, 1), to_settings(options));
    return begun.release();
  });
}

foveal_status foveal_detector_end(foveal_detector_context** context, foveal_detection* detections, size_t capacity,
                                  size_t* count, int32_t* truncated) {
  return guarded([&] {
    const std::unique_ptr<foveal_detector_context> ended(std::exchange(required(context, "context"), nullptr));
    required(count, "count") = 0;
    if (capacity > 0) required(detections, "detections");
    const vision::FrameResult& found = required(ended.get(), "*context").context.wait().front();
    const size_t kept = std::min(capacity, found.detections.size());
    for (size_t i = 0; i < kept; ++i) detections[i] = to_c(found.detections[i], ended->labels);
    *count = kept;
    if (truncated != nullptr) *truncated = found.truncated || kept < found.detections.size() ? 1 : 0;
  });
}
