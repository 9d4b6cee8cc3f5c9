#include "base/interrupts.h"

#include <atomic>
#include <mutex>

#include "base/error.h"
#include "base/windows/api.h"

namespace foveal {
namespace {

// The statuses are those of SIGHUP, SIGINT and SIGPIPE, so that a script reads the same on every system.
constexpr int kConsoleClosed = 129, kCtrlC = 130, kReaderGone = 141;
constexpr DWORD kGraceMs = 200;

std::atomic<bool> listening = false;
std::atomic<int> first_status = 0;
std::atomic<ULONGLONG> first_time_ms = 0;
bool given_up = false;  ///< on stdout's reader

/// Events that stay set. They are never closed, since a handler may run at any time.
HANDLE interrupted() {
  static const HANDLE event = ::CreateEventW(nullptr, TRUE, FALSE, nullptr);
  return event;
}
HANDLE dismissed() {
  static const HANDLE event = ::CreateEventW(nullptr, TRUE, FALSE, nullptr);
  return event;
}

bool interrupt(int status) {
  int none = 0;
  if (!first_status.compare_exchange_strong(none, status)) return false;
  first_time_ms = ::GetTickCount64();
  ::SetEvent(interrupted());
  return true;
}

/// Runs on a thread of the system's. Where it returns false, the system ends the process.
BOOL WINAPI on_console_event(DWORD event) {
  if (event == CTRL_LOGOFF_EVENT) return FALSE;  // only a service gets this, and it is about somebody else
  if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
    return interrupt(kCtrlC) || first_time_ms == 0 || ::GetTickCount64() - first_time_ms <= 2000;
  }
  // The process ends when this returns, or else after a few seconds.
  interrupt(kConsoleClosed);
  ::Sleep(INFINITE);
  return TRUE;
}

/// Marks a call that waits for stdout's reader, so that another thread can cancel it.
class OutputCall {
 public:
  OutputCall() { mark(::GetCurrentThreadId()); }
  OutputCall(const OutputCall&) = delete;
  OutputCall& operator=(const OutputCall&) = delete;
  ~OutputCall() { mark(0); }

  /// Cancels the call if it is the one that was under way the last time too.
  static void cancel_if_stuck() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(seen_, true) || thread_ == 0) return;
    if (const auto thread = windows::own(::OpenThread(THREAD_TERMINATE, FALSE, thread_))) {
      ::CancelSynchronousIo(thread.get());
    }
  }

 private:
  static void mark(DWORD thread) {
    const DWORD error = ::GetLastError();
    const std::lock_guard lock(mutex_);
    thread_ = thread;
    seen_ = false;
    ::SetLastError(error);
  }

  static inline std::mutex mutex_;
  static inline DWORD thread_ = 0;
  static inline bool seen_ = false;
};

HANDLE standard_output() { return ::GetStdHandle(STD_OUTPUT_HANDLE); }

}  // namespace

Interrupts::Interrupts(std::function<void()> wind_up) {
  first_status = 0;
  first_time_ms = 0;
  if (!::ResetEvent(interrupted()) || !::ResetEvent(dismissed()) || !::SetConsoleCtrlHandler(on_console_event, TRUE)) {
    fail(ErrorKind::internal, "cannot listen for Ctrl-C: {}", windows::describe(::GetLastError()));
  }
  listening = true;
  watcher_ = std::thread([wind_up = std::move(wind_up)] {
    const HANDLE events[] = {interrupted(), dismissed()};
    if (::WaitForMultipleObjects(2, events, FALSE, INFINITE) != WAIT_OBJECT_0) return;
    wind_up();
    do {
      OutputCall::cancel_if_stuck();
    } while (::WaitForSingleObject(dismissed(), kGraceMs) == WAIT_TIMEOUT);
  });
}

Interrupts::~Interrupts() {
  // After an interrupt the program is on its way out, and another must not change how.
  if (first_status == 0) ::SetConsoleCtrlHandler(on_console_event, FALSE);
  listening = false;
  ::SetEvent(dismissed());
  watcher_.join();
}

std::optional<int> Interrupts::exit_status() const {
  return first_status != 0 ? std::optional(first_status.load()) : std::nullopt;
}

void exit_after(std::chrono::milliseconds delay, int status) {
  std::thread([=] {
    std::this_thread::sleep_for(delay);
    // ExitProcess would run each DLL's clean-up, under locks that the threads which it killed may have held.
    ::TerminateProcess(::GetCurrentProcess(), static_cast<UINT>(status));
  }).detach();
}

void write_output(std::string_view lines) {
  // Line by line, so that a slow reader is told from one that takes nothing.
  const bool may_block = ::GetFileType(standard_output()) == FILE_TYPE_PIPE;
  while (!lines.empty() && !given_up) {
    const size_t size = may_block ? std::min(lines.find('\n'), lines.size() - 1) + 1 : lines.size();
    if (const OutputCall call; windows::write_text(standard_output(), lines.substr(0, size))) {
      lines.remove_prefix(size);
      continue;
    }
    const DWORD error = ::GetLastError();
    const bool reader_gone = error == ERROR_NO_DATA || error == ERROR_BROKEN_PIPE || error == ERROR_PIPE_NOT_CONNECTED;
    if (reader_gone && !listening) ::TerminateProcess(::GetCurrentProcess(), kReaderGone);
    if (reader_gone) interrupt(kReaderGone);
    given_up = first_status != 0 && (may_block || first_status == kConsoleClosed);
    if (!given_up) fail(ErrorKind::source, "cannot write the results: {}", windows::describe(error));
  }
}

bool output_was_lost() { return given_up; }

void wait_for_output_reader() {
  if (first_status != 0 || ::GetFileType(standard_output()) != FILE_TYPE_PIPE) return;
  const OutputCall call;
  ::FlushFileBuffers(standard_output());  // for a pipe, this returns when all has been read
}

bool output_is_terminal() { return windows::is_console(standard_output()); }

}  // namespace foveal
