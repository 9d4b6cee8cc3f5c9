#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "backend/backend.h"
#include "base/system.h"

namespace foveal::cli {

/// `text` without what could command a terminal: labels and node names come from untrusted files. Newlines stay.
std::string printable(std::string_view text);

/// Results go to stdout and everything else to stderr, a line at a time. For the main thread only.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { erase_progress(); }

  /// Throws where stdout cannot be written, so that a full disk does not pass for success.
  void result(std::string_view line);
  void result_for_people(std::string_view text) { result(printable(text)); }
  void notice(std::string_view text);
  void error(std::string_view text);
  /// On a terminal one line is redrawn. Elsewhere each stage gets a line, and another every few seconds.
  void progress(const backend::Progress& progress);

 private:
  void erase_progress();

  std::optional<int> columns_ = terminal_columns();
  bool progress_shown_ = false;
  std::string stage_;
  std::chrono::steady_clock::time_point last_line_;
};

}  // namespace foveal::cli
