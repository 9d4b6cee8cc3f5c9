#include "base/interrupts.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <system_error>

#include "base/error.h"

namespace foveal {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
constexpr int kGraceMs = 200;

std::array<struct sigaction, kSignals.size()> earlier_actions;
std::atomic<int> bell = -1;  ///< an eventfd, which stays readable from the first signal on
std::atomic<int> first_signal = 0;
std::atomic<std::chrono::steady_clock::time_point> first_time;
bool given_up = false;  ///< on stdout's reader

void on_signal(int number) {
  const int saved_errno = errno;
  const auto now = std::chrono::steady_clock::now();
  // One request often comes twice in a row, as from `timeout`, which signals the process and then its group.
  if (int none = 0; first_signal.compare_exchange_strong(none, number)) {
    first_time = now;
    ::eventfd_write(bell, 1);
  } else if (number == SIGINT && now - first_time.load() > std::chrono::seconds(2)) {
    ::signal(SIGINT, SIG_DFL);
    ::raise(SIGINT);
  }
  errno = saved_errno;
}

/// Returns whether stdout can be written to now. `grace_ms` is how long to go on waiting after an interrupt.
bool wait_until_writable(int grace_ms) {
  std::array<pollfd, 2> files = {{{STDOUT_FILENO, POLLOUT, 0}, {bell, POLLIN, 0}}};
  while (::poll(files.data(), files.size(), -1) < 0 && errno == EINTR) {
  }
  return files[0].revents != 0 || ::poll(files.data(), 1, grace_ms) > 0;
}

mode_t output_type() {
  struct stat status = {};
  return ::fstat(STDOUT_FILENO, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

}  // namespace

Interrupts::Interrupts(std::function<void()> wind_up) {
  first_signal = 0;
  first_time = std::chrono::steady_clock::time_point::max();
  bell = ::eventfd(0, EFD_CLOEXEC);
  if (bell < 0) throw std::system_error(errno, std::generic_category(), "cannot listen for Ctrl-C");
  watcher_ = std::thread([wind_up = std::move(wind_up)] {
    // A pipe reports an error once its reader has gone, also while there is nothing to write.
    std::array<pollfd, 2> files = {{{bell, POLLIN, 0}, {output_type() == S_IFIFO ? STDOUT_FILENO : -1, 0, 0}}};
    while (::poll(files.data(), files.size(), -1) < 0 && errno == EINTR) {
    }
    if (files[0].revents == 0) on_signal(SIGPIPE);
    if (first_signal != 0) wind_up();
  });
  for (size_t i = 0; i < kSignals.size(); ++i) {
    ::sigaction(kSignals[i], nullptr, &earlier_actions[i]);
    if (kSignals[i] == SIGHUP && earlier_actions[i].sa_handler == SIG_IGN) continue;  // under nohup
    struct sigaction action = {};
    action.sa_handler = kSignals[i] == SIGPIPE ? SIG_IGN : on_signal;  // a socket raises it too
    action.sa_flags = SA_RESTART;
    ::sigaction(kSignals[i], &action, nullptr);
  }
}

Interrupts::~Interrupts() {
  // After an interrupt the program is on its way out, and the signal's echo must not change how.
  for (size_t i = 0; i < kSignals.size() && first_signal == 0; ++i) {
    ::sigaction(kSignals[i], &earlier_actions[i], nullptr);
  }
  ::eventfd_write(bell, 1);
  watcher_.join();
  ::close(bell.exchange(-1));
}

std::optional<int> Interrupts::exit_status() const {
  return first_signal != 0 ? std::optional(128 + first_signal) : std::nullopt;
}

void exit_after(std::chrono::milliseconds delay, int status) {
  std::thread([=] {
    std::this_thread::sleep_for(delay);
    ::_exit(status);
  }).detach();
}

void write_output(std::string_view lines) {
  static const bool may_block = output_type() != S_IFREG;
  while (!lines.empty() && !given_up) {
    size_t size = lines.size();
    if (may_block) {
      given_up = !wait_until_writable(kGraceMs);
      if (given_up) return;
      // This much never blocks. Ending it with a line leaves only whole ones to a reader that is given up on.
      const size_t line_end = lines.substr(0, PIPE_BUF).rfind('\n');
      size = line_end != std::string_view::npos ? line_end + 1 : std::min<size_t>(size, PIPE_BUF);
    }
    const ssize_t written = ::write(STDOUT_FILENO, lines.data(), size);
    if (written >= 0) {
      lines.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EPIPE && bell >= 0) {
      given_up = true;
      on_signal(SIGPIPE);
    } else if (errno != EINTR && errno != EAGAIN) {
      fail(ErrorKind::source, "cannot write the results: {}", std::generic_category().message(errno));
    }
  }
}

bool output_was_lost() { return given_up; }

void wait_for_output_reader() {
  static const bool is_pipe = output_type() == S_IFIFO;
  if (!is_pipe) return;
  // A pipe of one page is writable only when it is empty. It cannot shrink while it holds more.
  static bool shrunk = false;
  shrunk = shrunk || ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1) > 0;
  wait_until_writable(0);
}

bool output_is_terminal() { return ::isatty(STDOUT_FILENO) != 0; }

}  // namespace foveal
