#include "base/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace foveal {

std::vector<std::string> start_program(int count, const char* const* words) {
  // The next file to be opened would get the number of a closed stream, and then its text. Writing to this one fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // so that a write beyond `ulimit -f` fails, as on a full disk
  return {words, words + count};
}

void write_notice(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool other_threads_are_gone() { return false; }

bool keep_own_library_loaded() { return true; }

PromptTimers::PromptTimers() = default;
PromptTimers::~PromptTimers() = default;

}  // namespace foveal
