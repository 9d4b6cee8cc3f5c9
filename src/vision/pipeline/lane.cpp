#include "vision/pipeline/lane.h"

namespace foveal::vision::pipeline {

Lane::Lane(const Predictor& predictor, DetectSettings settings, Exchange& exchange, Namer namer, ActivityLog* log)
    : context_(predictor, std::move(settings)),
      exchange_(exchange),
      namer_(std::move(namer)),
      log_(log),
      thread_([this] { serve(); }) {}

CallTotals Lane::totals() const {
  const std::lock_guard lock(counting_);
  return totals_;
}

void Lane::serve() {
  try {
    if (log_ != nullptr) context_.context().trace_into(&trace_.emplace(context_.context().model().program().plan()));
    for (std::vector<Slot*> batch; exchange_.take(batch);) {
      predict(batch);
      {
        const std::lock_guard lock(counting_);
        totals_ = {totals_.calls + 1, context_.context().transfers()};
      }
      exchange_.finish(batch);
    }
  } catch (...) {
    exchange_.stop(std::current_exception());
  }
  context_.context().trace_into(nullptr);  // the predictor keeps the context for its next user
}

void Lane::predict(std::span<Slot* const> batch) {
  frames_.clear();
  for (const Slot* slot : batch) frames_.push_back(slot->view);
  try {
    const auto [found, classes] = context_.run(frames_);
    for (size_t i = 0; i < found.size(); ++i) std::get<Result>(batch[i]->event).found = found[i];
    for (size_t i = 0; i < classes.size(); ++i) std::get<Result>(batch[i]->event).classes = classes[i];
    if (trace_) {
      trace_->lap(Activity::results);
      trace_->send_to(*log_, static_cast<int>(batch.size()));
    }
  } catch (const Error& error) {
    const ErrorKind kind = error.kind();
    if (kind == ErrorKind::device || kind == ErrorKind::memory || kind == ErrorKind::internal) throw;
    if (batch.size() > 1) {
      // A call fails as a whole. One by one, only the frames that overflow do.
      for (Slot* const& slot : batch) predict({&slot, 1});
      return;
    }
    Event& event = batch.front()->event;
    const Result& result = std::get<Result>(event);
    event = Failure{result.source, result.index, fmt::format("{}: {}", namer_(result), error.what())};
  }
}

}  // namespace foveal::vision::pipeline
