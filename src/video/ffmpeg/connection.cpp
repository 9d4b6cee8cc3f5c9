#include "video/ffmpeg/connection.h"

#include <utility>

#include "video/ffmpeg/decoder.h"

namespace foveal::video::ffmpeg {
namespace {

using namespace std::chrono_literals;

/// A live source may send packets for this long without a frame coming of them.
constexpr auto kLongestSilence = 30s;

/// Notices when a live source is read more slowly than it sends. The backlog would sit in the network's buffers, where
/// nothing can drop it, so packets are skipped until a keyframe that is fresh.
class Backlog {
 public:
  /// `waited` is how long the packet took to come.
  bool should_skip(const AVPacket& packet, double time_unit, Clock::time_point arrived, Clock::duration waited) {
    if (packet.dts == AV_NOPTS_VALUE) return false;
    const double delay = arrived.time_since_epoch() / 1.0s - static_cast<double>(packet.dts) * time_unit;
    // A packet that had to be waited for is fresh, however far the two clocks have drifted apart.
    if (!least_delay_ || delay < *least_delay_ || waited > kRealWait) least_delay_ = delay;
    const double behind = delay - *least_delay_;
    const bool is_key = (packet.flags & AV_PKT_FLAG_KEY) != 0;
    const bool skip = skipped_ == 0 ? behind > kTooFarBehind : !(is_key && behind < kFresh) && skipped_ < kMostSkipped;
    skipped_ = skip ? skipped_ + 1 : 0;
    return skip;
  }

 private:
  static constexpr auto kRealWait = 5ms;
  static constexpr double kTooFarBehind = 1;  ///< seconds
  static constexpr double kFresh = 0.25;
  static constexpr int kMostSkipped = 300;  ///< some cameras never send a keyframe

  std::optional<double> least_delay_;
  int skipped_ = 0;
};

class OpenSource final : public Connection {
 public:
  OpenSource(const Address& address, const ReaderOptions& options, Interruption interrupted)
      : input_(Input::open(address, options, std::move(interrupted))) {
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
    return decoded;
  }

 private:
  void advance() {
    const Clock::time_point asked = Clock::now();
    try {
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
    last_is_partial_ = (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
    if (packet_->pts != AV_NOPTS_VALUE) last_stamp_ = packet_->pts;
    const double time_unit = av_q2d(input_->stream().time_base);
    if (facts_.live && input_->has_timestamps() &&
        backlog_.should_skip(*packet_, time_unit, arrived_, arrived_ - asked)) {
      ++skipped_;
      return decoder_->note_loss();
    }
    decoder_->decode(packet_.get(), frames_);
  }

  /// FFmpeg reports a plain end where a file was cut short. An edit list may also leave out packets, but not time.
  void check_whole() const {
    const AVStream& stream = input_->stream();
    const double start = stream.start_time == AV_NOPTS_VALUE ? 0 : static_cast<double>(stream.start_time);
    const double missing = start + static_cast<double>(stream.duration) - static_cast<double>(last_stamp_);
    const bool is_short = packets_ < stream.nb_frames && missing * av_q2d(stream.time_base) > 1;
    if (last_is_partial_ || is_short || input_->log().take_lost_data())
      fail(ErrorKind::source, "the file is cut short");
  }

  std::shared_ptr<Input> input_;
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
