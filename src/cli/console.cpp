#include "cli/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/utf8.h"

namespace foveal::cli {
namespace {

bool write(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char* start = text.data();
    const char32_t code = take_code_point(text).value_or(0);
    const bool control = (code < ' ' && code != '\n') || (code >= 0x7f && code < 0xa0);
    result += control ? "?" : std::string_view(start, text.data());
  }
  return result;
}

void Console::result(std::string_view line) {
  erase_progress();
  if (!write(stdout, std::string(line) + '\n')) {
    fail(ErrorKind::source, "cannot write the results: {}", std::generic_category().message(errno));
  }
}

void Console::notice(std::string_view text) {
  erase_progress();
  write(stderr, "foveal: " + printable(text) + '\n');
}

void Console::error(std::string_view text) { notice(fmt::format("error: {}", text)); }

void Console::progress(const backend::Progress& progress) {
  if (progress.total <= 0) return notice(progress.message);
  const std::string line = fmt::format("{} {}/{}", progress.message, progress.done, progress.total);
  if (columns_) {
    // A line that wrapped could not be erased.
    write(stderr, '\r' + printable("foveal: " + line).substr(0, static_cast<size_t>(*columns_ - 1)) + "\x1b[K");
    progress_shown_ = true;
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (progress.message == stage_ && now - last_line_ < std::chrono::seconds(3)) return;
  stage_ = progress.message;
  last_line_ = now;
  notice(line);
}

void Console::erase_progress() {
  if (std::exchange(progress_shown_, false)) write(stderr, "\r\x1b[K");
}

}  // namespace foveal::cli
