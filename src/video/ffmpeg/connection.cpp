#include "video/ffmpeg/connection.h"

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "video/backlog.h"
#include "video/ffmpeg/decoder.h"

namespace foveal::video::ffmpeg {
namespace {

using namespace std::chrono_literals;

/// A live source may send packets for this long without a frame coming of them.
constexpr auto kLongestSilence = 30s;

class OpenSource final : public Connection {
 public:
  OpenSource(const Address& address, const ReaderOptions& options, Interruption interrupted)
      : input_(Input::open(address, options, std::move(interrupted))), log_(options.log) {
    const Log::Scope scope(input_->log());
    const AVStream& stream = input_->stream();
    facts_ = {input_->is_live(), avcodec_get_name(stream.codecpar->codec_id), input_->frame_rate(), stream.nb_frames};
    decoder_.emplace(*input_, options);
  }

  const StreamFacts& facts() const override { return facts_; }

  std::optional<Decoded> next() override {
    const Log::Scope scope(input_->log());
    const Clock::time_point started = Clock::now();
    while (frames_.empty() && !ended_) {
      if (facts_.live && Clock::now() - started > kLongestSilence) {
        fail(ErrorKind::source, "it has sent nothing that can be decoded for {} s", kLongestSilence.count());
      }
      advance();
    }
    if (frames_.empty() && failure_) std::rethrow_exception(failure_);
    if (frames_.empty()) return std::nullopt;

    Decoded decoded = std::move(frames_.front());
    frames_.pop_front();
    decoded.frame.arrived = arrived_;
    decoded.skipped = std::exchange(skipped_, 0);
    if (facts_.why_software != decoder_->why_software()) facts_.why_software = decoder_->why_software();
    if (facts_.frame_rate == 0) facts_.frame_rate = decoder_->frame_rate();
    return decoded;
  }

 private:
  void advance() {
    const Clock::time_point asked = Clock::now();
    try {
      const LoggedActivity reading(log_, Activity::read);
      ended_ = !input_->read(*packet_);
      if (ended_ && !facts_.live) check_whole();
    } catch (const Error&) {
      if (facts_.live) throw;
      // The frames in the decoder are good, and come first.
      failure_ = std::current_exception();
      ended_ = true;
    }
    arrived_ = Clock::now();
    if (ended_) return decoder_->decode(nullptr, frames_);

    ++packets_;
    skipped_ += input_->spoiled();
    if (input_->spoiled() > 0) decoder_->note_loss();
    last_is_partial_ = (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
    last_stamp_ = std::max({last_stamp_, packet_->pts, packet_->dts});  // a missing one is the least of all numbers
    if (facts_.live && should_skip(asked)) {
      ++skipped_;
      return decoder_->note_loss();
    }
    decoder_->decode(packet_.get(), frames_);
  }

  bool should_skip(Clock::time_point asked) {
    const int64_t stamp = packet_->dts != AV_NOPTS_VALUE ? packet_->dts : packet_->pts;
    if (stamp == AV_NOPTS_VALUE || !input_->has_timestamps()) return false;
    return backlog_.should_skip({static_cast<double>(stamp) * av_q2d(input_->stream().time_base), asked, arrived_,
                                 (packet_->flags & AV_PKT_FLAG_KEY) != 0});
  }

  /// FFmpeg reports a plain end where a file was cut short. An edit list may also leave out packets, but not time.
  void check_whole() const {
    const AVStream& stream = input_->stream();
    const double start = stream.start_time == AV_NOPTS_VALUE ? 0 : static_cast<double>(stream.start_time);
    const double missing = start + static_cast<double>(stream.duration) - static_cast<double>(last_stamp_);
    constexpr int64_t kUnknownFrames = 1 << 30;  // what an AVI claims if it was written to a pipe
    const bool is_short =
        packets_ < stream.nb_frames && stream.nb_frames != kUnknownFrames && missing * av_q2d(stream.time_base) > 1;
    if (last_is_partial_ || is_short || input_->log().is_incomplete())
      fail(ErrorKind::source, "the file is cut short, or lacks a part");
  }

  std::shared_ptr<Input> input_;
  ActivityLog* const log_;
  std::optional<StreamDecoder> decoder_;
  StreamFacts facts_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  std::deque<Decoded> frames_;
  Clock::time_point arrived_;
  Backlog backlog_;
  int64_t skipped_ = 0;
  int64_t packets_ = 0;
  int64_t last_stamp_ = 0;
  bool last_is_partial_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Connection> connect(const Address& address, const ReaderOptions& options, Interruption interrupted) {
  return std::make_unique<OpenSource>(address, options, std::move(interrupted));
}

}  // namespace foveal::video::ffmpeg
