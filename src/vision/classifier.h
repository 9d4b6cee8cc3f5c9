#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vision/classifier_family.h"
#include "vision/frame_call.h"

namespace foveal::vision {

struct ClassifierOptions {
  runtime::LoadOptions load;
  std::optional<ClassifierFamily> family;  ///< recognised from the file unless given
  InputOptions input;
  std::vector<std::string> labels;  ///< one per class. Empty: the file's own, or else the class numbers
  int top = 5;                      ///< how many classes a frame gets, if the model has so many
};

struct RankedClass {
  int class_id = 0;
  std::string_view label;  ///< one of the classifier's labels(), so it ends in a NUL and lives as long as they do
  float score = 0;         ///< a probability
};

/// A frame's best classes, best first.
using Ranking = std::vector<RankedClass>;

/// Frames to their best classes, with resizing, softmax and ranking inside the plan. Shared between threads; copies
/// share it. A preparation of the input that the file does not state is announced through the load's `progress`.
class Classifier {
 public:
  Classifier(const std::filesystem::path& path, const ClassifierOptions& options);
  Classifier(const importer::ModelFile& file, const ClassifierOptions& options);

  /// Any number of frames, `batch()` to a call.
  std::vector<Ranking> classify(std::span<const FrameView> frames) const;

  const runtime::Model& model() const;
  ClassifierFamily family() const;
  const std::vector<std::string>& labels() const;
  int batch() const;
  int top() const;

 private:
  friend class ClassifierContext;
  struct State;

  std::shared_ptr<State> state_;
};

/// One call of a classifier in flight, for overlapping it with other work or ordering it on a stream.
/// One thread at a time may use it. It keeps the classifier alive, and its destructor waits for the call.
class ClassifierContext {
 public:
  explicit ClassifierContext(Classifier classifier);
  ClassifierContext(const ClassifierContext&) = delete;
  ClassifierContext& operator=(const ClassifierContext&) = delete;
  ~ClassifierContext();

  /// Starts a call on 1 to `batch()` frames, whose pixels stay valid and unchanged until `wait` returns.
  void enqueue(std::span<const FrameView> frames, std::optional<void*> stream = std::nullopt);
  /// A ranking per frame, valid until the next `wait`.
  std::span<const Ranking> wait();

  runtime::Context& context() { return call_->context(); }

 private:
  Classifier classifier_;
  std::unique_ptr<FrameCall> call_;
  std::vector<Ranking> rankings_;
};

}  // namespace foveal::vision
