#include "video/reader.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "video/module.h"
#include "video/timeline.h"

namespace foveal::video {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kFirstPause = 250ms;
constexpr Clock::duration kLongestPause = 5s;
/// Damaged frames in a row. After these they are given out, flagged: some cameras never send a keyframe.
constexpr int kMostWithheld = 300;

}  // namespace

class Reader::Session {
 public:
  Session(std::string_view source, ReaderOptions options)
      : name_(display_name(source)), address_(Address::parse(source)), options_(std::move(options)) {
    if (options_.decode == Decode::gpu && !options_.gpu) {
      fail(ErrorKind::usage, "video can be decoded on the GPU only where the model runs on one");
    }
    try {
      module_ = &ffmpeg_module();
    } catch (const Error& error) {
      fail(error.kind(), "{}: {}", name_, error.what());
    }
    // Until an HTTP server answers, only the name tells a camera that is down from a file that is not there.
    const std::string_view path = std::string_view(address_.location).substr(0, address_.location.find('?'));
    status_.live =
        address_.kind == Address::Kind::http ? !has_video_extension(path) : address_.kind != Address::Kind::file;
  }

  std::optional<Frame> read() {
    while (!*interrupted_ && status_.state != State::ended && status_.state != State::failed) {
      try {
        if (auto frame = step()) return frame;
      } catch (const Refusal& refusal) {
        recover(refusal, next_number_ > 0);
      } catch (const Error& error) {
        recover(error, error.kind() == ErrorKind::source);
      }
    }
    connection_.reset();
    if (status_.state != State::failed) update([](ReaderStatus& status) { status.state = State::ended; });
    return std::nullopt;
  }

  void interrupt() {
    const std::lock_guard lock(mutex_);
    *interrupted_ = true;
    wake_.notify_all();
  }

  ReaderStatus status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  /// Only the reading thread changes the status, so it needs no lock to look.
  template <class Change>
  void update(const Change& change) {
    const std::lock_guard lock(mutex_);
    change(status_);
  }

  void tell(const std::string& message) const {
    if (options_.notice) options_.notice(message);
  }

  /// Nothing at the end, or for a frame that is withheld.
  std::optional<Frame> step() {
    if (!connection_) {
      connection_ = module_->connect(address_, options_, interrupted_);
      timeline_.restart();
      withheld_in_a_row_ = 0;
      update(
          [&](ReaderStatus& status) { status.live = (status.live && next_number_ > 0) || connection_->facts().live; });
    }
    std::optional<Decoded> decoded = connection_->next();
    if (!decoded) {
      if (status_.live) fail(ErrorKind::source, "the stream has ended");
      if (next_number_ == 0) fail(ErrorKind::source, "it has no frame that can be decoded");
      update([](ReaderStatus& status) { status.state = State::ended; });
      return std::nullopt;
    }

    Frame& frame = decoded->frame;
    if (!frame.damaged) withheld_in_a_row_ = 0;
    const bool withhold = frame.damaged && status_.live && withheld_in_a_row_ < kMostWithheld;
    // What precedes a connection's first keyframe is no loss.
    const int64_t lost = status_.state == State::streaming ? decoded->skipped + (withhold ? 1 : 0) : 0;
    if (lost > 0) update([&](ReaderStatus& status) { status.withheld += lost; });
    if (withhold) {
      ++withheld_in_a_row_;
      return std::nullopt;
    }
    if (status_.state != State::streaming || status_.decoder != frame.decoder) note_streaming(frame.decoder);
    frame.number = next_number_++;
    frame.time = timeline_.time_of(decoded->stamp, frame.arrived, status_.live, status_.frame_rate);
    return std::move(frame);
  }

  void note_streaming(Decoder decoder) {
    const StreamFacts& facts = connection_->facts();
    const bool is_back = status_.state == State::reconnecting;
    const bool is_news = next_number_ == 0 || status_.decoder != decoder;
    update([&](ReaderStatus& status) {
      status.state = State::streaming;
      status.problem.clear();
      status.codec = facts.codec;
      status.decoder = decoder;
      status.frame_rate = facts.frame_rate;
      status.frame_count = facts.frame_count;
      if (is_back && next_number_ > 0) ++status.reconnections;
    });
    streaming_since_ = Clock::now();
    if (is_back) tell(next_number_ > 0 ? "connected again" : "connected");
    if (is_news && decoder == Decoder::software && !facts.why_software.empty()) {
      tell(fmt::format("decoding in software, because {}", facts.why_software));
    }
  }

  /// Waits until the next attempt is due, or throws.
  void recover(const Error& error, bool may_pass) {
    connection_.reset();
    if (*interrupted_) return;
    const State before = status_.state;
    const bool retry = may_pass && status_.live && options_.reconnect;
    update([&](ReaderStatus& status) {
      status.state = retry ? State::reconnecting : State::failed;
      status.problem = error.what();
    });
    if (!retry) fail(error.kind(), "{}: {}", name_, error.what());
    if (before != State::reconnecting) tell(fmt::format("{}; trying again until it answers", error.what()));

    // A source that fails again soon after each start is not hurried.
    if (before == State::streaming && Clock::now() - streaming_since_ > kLongestPause) pause_ = kFirstPause;
    // The clock's last digits keep cameras that failed together from all returning together.
    const Clock::duration jitter = pause_ / 4 * (Clock::now().time_since_epoch() / 1us % 100) / 100;
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, pause_ - jitter, [&] { return interrupted_->load(); });
    pause_ = std::min(2 * pause_, kLongestPause);
  }

  const std::string name_;
  const Address address_;
  const ReaderOptions options_;
  const Module* module_ = nullptr;
  const std::shared_ptr<std::atomic<bool>> interrupted_ = std::make_shared<std::atomic<bool>>(false);

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  ReaderStatus status_;

  std::unique_ptr<Connection> connection_;
  Timeline timeline_;
  int64_t next_number_ = 0;
  int withheld_in_a_row_ = 0;
  Clock::time_point streaming_since_;
  Clock::duration pause_ = kFirstPause;
};

std::string_view name_of(State state) {
  switch (state) {
    case State::connecting: return "connecting";
    case State::streaming: return "streaming";
    case State::reconnecting: return "reconnecting";
    case State::ended: return "ended";
    default: return "failed";
  }
}

Reader::Reader(std::string_view source, ReaderOptions options)
    : session_(std::make_unique<Session>(source, std::move(options))) {}
Reader::~Reader() = default;

std::optional<Frame> Reader::read() { return session_->read(); }
void Reader::interrupt() { session_->interrupt(); }
ReaderStatus Reader::status() const { return session_->status(); }

}  // namespace foveal::video
