// What the pipeline, the benchmarks and the commands run, whichever the task.
#pragma once

#include <variant>

#include "vision/classifier.h"
#include "vision/detector.h"

namespace foveal::vision {

using PredictorOptions = std::variant<DetectorOptions, ClassifierOptions>;

runtime::LoadOptions& load_options_of(PredictorOptions& options);

/// A detector or a classifier. Shared between threads; copies share it.
class Predictor {
 public:
  Predictor(Detector detector) : task_(std::move(detector)) {}
  Predictor(Classifier classifier) : task_(std::move(classifier)) {}
  static Predictor load(const std::filesystem::path& path, const PredictorOptions& options);

  const runtime::Model& model() const;
  const std::vector<std::string>& labels() const;
  int batch() const;
  /// One of these is null.
  const Detector* detector() const { return std::get_if<Detector>(&task_); }
  const Classifier* classifier() const { return std::get_if<Classifier>(&task_); }

 private:
  std::variant<Detector, Classifier> task_;
};

/// A call's results, one for each frame. Those of the other task are empty.
struct Predictions {
  std::span<const FrameResult> found;
  std::span<const Ranking> classes;
};

/// Calls of a predictor, one at a time. A classifier has no use for the settings.
class PredictorContext {
 public:
  PredictorContext(const Predictor& predictor, DetectSettings settings);

  /// On 1 to `batch()` frames. The results are valid until the next call.
  Predictions run(std::span<const FrameView> frames);
  runtime::Context& context() { return detecting_ ? detecting_->context() : classifying_->context(); }

 private:
  const DetectSettings settings_;
  std::optional<DetectorContext> detecting_;
  std::optional<ClassifierContext> classifying_;
};

}  // namespace foveal::vision
