#include "vision/classifier.h"

#include <algorithm>

#include "runtime/spares.h"
#include "vision/classification_graph.h"
#include "vision/labels.h"

namespace foveal::vision {
namespace {

/// What loading finds out about a classifier's network.
struct ClassifierFacts {
  Preparation preparation;
  std::string input;  ///< in words
  std::vector<std::string> labels;
};

}  // namespace

struct Classifier::State {
  std::shared_ptr<const ClassifierFacts> facts;
  runtime::Model model;
  runtime::Spares<FrameCall> calls;
};

Classifier::Classifier(const std::filesystem::path& path, const ClassifierOptions& options)
    : Classifier(importer::ModelFile::open(path), options) {}

Classifier::Classifier(const importer::ModelFile& file, const ClassifierOptions& options) {
  constexpr int64_t kImagenetSize = 224;
  if (options.top < 1) fail(ErrorKind::usage, "a classifier gives at least 1 class, not {}", options.top);
  const auto facts = std::make_shared<ClassifierFacts>();
  const auto edit = [facts, options, file](ir::Graph& graph) {
    if (!facts->labels.empty()) fail(ErrorKind::usage, "a classifier keeps the shape that it was loaded with");
    ir::Builder builder(graph);
    const int64_t classes = add_ranking(builder, options.top);
    facts->preparation = recognise_preparation(file, graph, options.family, options.input);
    feed_frames(builder, facts->preparation.conventions, options.input);
    facts->input = describe_input(graph);
    facts->labels = choose_labels(classes, "a classifier", file.metadata(), options.labels);
  };
  const runtime::LoadOptions load = with_image_shape(options.load, file, "classifier", kImagenetSize);
  state_.reset(new State{facts, runtime::Model(file, load, edit)});
  state_->calls.add(std::make_unique<FrameCall>(model()));

  const bool is_told = options.input.mean && options.input.deviation;
  if (facts->preparation.writer.empty() || is_told || !load.settings.progress) return;
  load.settings.progress({fmt::format(
      "{} does not state how its input is prepared. It was written by {}, so it gets --family {}: {}. Give --family, "
      "or --mean and --std, if it was trained otherwise",
      file.name(), facts->preparation.writer, name_of(family()), facts->input)});
}

std::vector<Ranking> Classifier::classify(std::span<const FrameView> frames) const {
  ClassifierContext context(*this);
  std::vector<Ranking> all;
  while (all.size() < frames.size()) {
    const auto rest = frames.subspan(all.size());
    context.enqueue(rest.first(std::min(rest.size(), static_cast<size_t>(batch()))));
    const auto rankings = context.wait();
    all.insert(all.end(), rankings.begin(), rankings.end());
  }
  return all;
}

const runtime::Model& Classifier::model() const { return state_->model; }
ClassifierFamily Classifier::family() const { return state_->facts->preparation.family; }
const std::vector<std::string>& Classifier::labels() const { return state_->facts->labels; }
int Classifier::batch() const { return static_cast<int>(model().outputs().front().shape[0]); }
int Classifier::top() const { return static_cast<int>(model().outputs().front().shape[1]); }

ClassifierContext::ClassifierContext(Classifier classifier)
    : classifier_(std::move(classifier)),
      call_(classifier_.state_->calls.take()),
      rankings_(static_cast<size_t>(classifier_.batch()), Ranking(static_cast<size_t>(classifier_.top()))) {
  if (!call_) call_ = std::make_unique<FrameCall>(classifier_.model());
  call_->context().reset_transfers();
}

ClassifierContext::~ClassifierContext() {
  try {
    call_->reset();
    classifier_.state_->calls.add(std::move(call_));
  } catch (...) {
    call_.reset();  // nobody is left to tell, and a failed call is not worth keeping
  }
}

void ClassifierContext::enqueue(std::span<const FrameView> frames, std::optional<void*> stream) {
  call_->enqueue(frames, stream);
}

std::span<const Ranking> ClassifierContext::wait() {
  const size_t frames = call_->wait();
  for (size_t frame = 0; frame < frames; ++frame) {
    const auto* row = call_->output<RankRow>(0, frame);
    for (RankedClass& ranked : rankings_[frame]) {
      const auto id = static_cast<int>(row->class_id);
      ranked = {id, classifier_.labels().at(static_cast<size_t>(id)), row->score};
      ++row;
    }
  }
  return std::span(rankings_).first(frames);
}

}  // namespace foveal::vision
