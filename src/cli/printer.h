#pragma once

#include "cli/sources.h"

namespace foveal::cli {

/// Puts a pipeline's events into words or JSON. Results that come together are written together.
class Printer {
 public:
  Printer(const Sources& sources, const vision::Pipeline& pipeline, bool json, Console& console);

  void print(const vision::Result& result);
  void print(const vision::Failure& failure);
  void notice(std::string_view text);
  void error(std::string_view text);
  /// Writes what has gathered. After live results it waits for their reader, so that the next ones are fresh.
  void flush();
  /// The last words, a line for each source.
  void summarise();

  bool has_failed() const { return failed_; }

 private:
  void add_for_people(const std::string& source, const vision::Result& result);
  void show_progress();

  const Sources& sources_;
  const vision::Pipeline& pipeline_;
  const std::string device_;
  const bool json_;
  Console& console_;
  std::string lines_;
  bool has_live_lines_ = false;
  bool failed_ = false;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace foveal::cli
