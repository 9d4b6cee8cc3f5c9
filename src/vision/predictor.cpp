#include "vision/predictor.h"

namespace foveal::vision {

runtime::LoadOptions& load_options_of(PredictorOptions& options) {
  return std::visit(
      [](auto& task) -> auto& { return task.load; }, options);
}

Predictor Predictor::load(const std::filesystem::path& path, const PredictorOptions& options) {
  if (const auto* detector = std::get_if<DetectorOptions>(&options)) return Detector(path, *detector);
  return Classifier(path, std::get<ClassifierOptions>(options));
}

const runtime::Model& Predictor::model() const { return detector() ? detector()->model() : classifier()->model(); }

const std::vector<std::string>& Predictor::labels() const {
  return detector() ? detector()->labels() : classifier()->labels();
}

int Predictor::batch() const { return detector() ? detector()->batch() : classifier()->batch(); }

PredictorContext::PredictorContext(const Predictor& predictor, DetectSettings settings)
    : settings_(std::move(settings)) {
  if (predictor.detector()) detecting_.emplace(*predictor.detector());
  if (predictor.classifier()) classifying_.emplace(*predictor.classifier());
}

Predictions PredictorContext::run(std::span<const FrameView> frames) {
  if (detecting_) {
    detecting_->enqueue(frames, settings_);
    return {.found = detecting_->wait()};
  }
  classifying_->enqueue(frames);
  return {.classes = classifying_->wait()};
}

}  // namespace foveal::vision
