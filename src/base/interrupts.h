#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string_view>
#include <thread>

// For a program's main thread. A library leaves signals and stdout to its host.
namespace foveal {

/// While one lives, Ctrl-C, SIGTERM, SIGHUP and the end of stdout's reader ask the program to wind up. Ctrl-C again,
/// two seconds later or more, ends it at once. There is one at a time.
class Interrupts {
 public:
  /// `wind_up` is called once, on another thread.
  explicit Interrupts(std::function<void()> wind_up);
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  /// The status that a shell gives a program which the signal ended, if one came.
  std::optional<int> exit_status() const;

 private:
  std::thread watcher_;
};

/// Ends the process with `status` after `delay`, whatever its threads are doing, unless it has ended by then.
void exit_after(std::chrono::milliseconds delay, int status);

/// Writes to stdout, or throws a source error. After an interrupt, a reader that takes nothing is soon given up on.
void write_output(std::string_view lines);
/// Whether that has dropped lines, since the reader had gone or was given up on.
bool output_was_lost();

/// Where stdout is a pipe, sleeps until its reader has taken all that was written, or an interrupt comes. A pipe would
/// otherwise keep hundreds of lines for a slow reader, and they would be old when it gets to them.
void wait_for_output_reader();

bool output_is_terminal();

}  // namespace foveal
