#pragma once

#include <map>

#include "base/workers.h"
#include "cli/sources.h"

namespace foveal::cli {

/// Draws the boxes and writes images and videos, on threads of its own. Its queues are short: a slow encoder holds a
/// file back and makes a live source drop frames, and there is little left to do after Ctrl-C.
class Saver {
 public:
  /// `paths` follow `sources.all()`. Makes their folder, or throws a source error.
  Saver(const Sources& sources, std::vector<std::filesystem::path> paths, const vision::Pipeline& pipeline,
        int threads);
  Saver(const Saver&) = delete;
  Saver& operator=(const Saver&) = delete;
  ~Saver();

  void save(const vision::Result& result);
  /// Completes a video without waiting for it.
  void end(vision::SourceId source);
  /// Returns when every file is complete.
  void finish();

  /// Those since the last call.
  std::vector<std::string> take_errors();
  /// For people; empty where nothing was saved.
  std::string summary() const;

 private:
  struct Film;

  void end(Film& film);
  /// Returns whether `work` succeeded, and keeps its error.
  bool attempt(const std::function<void()>& work);

  const Sources& sources_;
  const std::vector<std::filesystem::path> paths_;
  const vision::Pipeline& pipeline_;
  std::mutex mutex_;
  std::vector<std::string> errors_;
  std::atomic<size_t> saved_ = 0;
  std::map<vision::SourceId, std::unique_ptr<Film>> films_;
  std::unique_ptr<Film> ended_;  ///< the last to end, which may still be writing
  Workers image_writers_;
};

}  // namespace foveal::cli
