// The handles that more than one part of the C API takes.
#pragma once

#include "base/paths.h"
#include "c_api/convert.h"
#include "tools/measuring.h"
#include "tools/subject.h"

namespace foveal::c_api {

/// A copy that results share, so that keeping them does not keep the model on its device.
using Labels = std::shared_ptr<const std::vector<std::string>>;

inline foveal_detection to_c(const vision::Detection& found, const Labels& labels) {
  const auto [x1, y1, x2, y2] = found.box;
  return {found.class_id, found.score, {x1, y1, x2, y2}, labels->at(static_cast<size_t>(found.class_id)).c_str()};
}

/// Loads a `Thing` from a path or a parsed file, and remembers how, for the reports that load it again.
template <class Thing, class From, class Options>
tools::Subject load_subject(From from, Options options) {
  constexpr bool kIsNetwork = std::is_same_v<Thing, runtime::Model>;
  tools::Subject subject;
  if constexpr (kIsNetwork) {
    subject.options = options;
  } else {
    subject.options = options.load;
  }
  const auto open = [=](const From& model, const runtime::LoadOptions& load) -> tools::Loaded {
    if constexpr (kIsNetwork) {
      return Thing(model, load);
    } else {
      Options with = options;
      with.load = load;
      return vision::Predictor(Thing(model, with));
    }
  };
  // The working folder may change while the handle lives.
  std::filesystem::path& cache = subject.options.settings.cache_folder;
  if (!cache.empty()) cache = absolute_path(cache);
  const tools::Stopwatch loading;
  subject.loaded = open(from, subject.options);
  subject.loaded->load_ms = loading.wall_ms();
  if constexpr (std::is_same_v<From, std::filesystem::path>) from = absolute_path(from);
  subject.open = std::bind_front(open, std::move(from));
  drain_calls_at_exit();
  return subject;
}

}  // namespace foveal::c_api

struct foveal_model {
  foveal::tools::Subject subject;
  foveal::runtime::Model model = subject.loaded->model;
  std::string device = model.backend().device();
  std::vector<foveal_tensor_info> inputs = describe(model.inputs());
  std::vector<foveal_tensor_info> outputs = describe(model.outputs());

  static std::vector<foveal_tensor_info> describe(const std::vector<foveal::TensorInfo>& ports) {
    std::vector<foveal_tensor_info> infos;
    for (const foveal::TensorInfo& port : ports) infos.push_back(foveal::c_api::to_c(port));
    return infos;
  }
};

struct foveal_detector {
  foveal::tools::Subject subject;
  foveal::vision::Detector detector = *subject.loaded->predictor->detector();
  std::string device = detector.model().backend().device();
  std::string family = std::string(name_of(detector.family()));
  foveal::c_api::Labels labels = std::make_shared<const std::vector<std::string>>(detector.labels());
  std::vector<const char*> label_pointers = foveal::c_api::pointers_to(*labels);
};

struct foveal_classifier {
  foveal::tools::Subject subject;
  foveal::vision::Classifier classifier = *subject.loaded->predictor->classifier();
  std::string device = classifier.model().backend().device();
  std::string family = std::string(name_of(classifier.family()));
  std::vector<const char*> labels = foveal::c_api::pointers_to(classifier.labels());
};

struct foveal_results {
  struct Frame {
    std::vector<foveal_detection> detections;
    std::vector<foveal::vision::Detection> details;  ///< without their labels, which were the detector's
    bool truncated = false;
  };

  foveal_results(foveal::c_api::Labels names, std::span<const foveal::vision::FrameResult> results)
      : labels(std::move(names)) {
    for (const foveal::vision::FrameResult& result : results) {
      Frame& frame = frames.emplace_back(Frame{.details = result.detections, .truncated = result.truncated});
      for (foveal::vision::Detection& found : frame.details) {
        found.label = {};
        frame.detections.push_back(foveal::c_api::to_c(found, labels));
      }
    }
  }

  foveal::c_api::Labels labels;
  std::vector<Frame> frames;
};
