#pragma once

#include "video/ffmpeg/av.h"
#include "video/ffmpeg/log.h"
#include "video/module.h"

namespace foveal::video::ffmpeg {

/// The packets of a source's video stream. Every wait for a network or a camera has a deadline and can be interrupted.
class Input {
 public:
  static std::shared_ptr<Input> open(const Address& address, const ReaderOptions& options, Interruption interrupted);

  /// Only `open` gives a usable one.
  Input(Address address, const ReaderOptions& options, Interruption interrupted);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  /// False at the end.
  bool read(AVPacket& packet);
  /// How many frames the last `read` passed over because a camera's driver gave them as damaged or of a wrong size.
  int64_t spoiled() const { return spoiled_; }

  const AVStream& stream() const { return *stream_; }
  bool is_live() const { return live_; }
  /// Whether timestamps are the source's own rather than FFmpeg's guess.
  bool has_timestamps() const { return (format_->iformat->flags & AVFMT_NOTIMESTAMPS) == 0; }
  double frame_rate() const;
  Log& log() { return log_; }

 private:
  void connect();
  void choose_stream();
  void allow(Clock::duration time);
  bool must_stop() const;
  bool has_hung_up_at_the_end() const;
  [[noreturn]] void give_up(const char* action, int code);

  const Address address_;
  const bool rtsp_over_udp_;
  const Clock::duration open_timeout_;
  Clock::duration read_timeout_;
  const Interruption interrupted_;
  Log log_;
  AVFormatContext* format_ = nullptr;
  AVStream* stream_ = nullptr;
  bool live_ = false;
  bool has_read_ = false;
  int64_t spoiled_ = 0;
  int64_t reached_ = 0;  ///< the latest packet's time, in microseconds
  bool closing_ = false;
  Clock::duration allowed_{};
  Clock::time_point deadline_ = Clock::time_point::max();
};

}  // namespace foveal::video::ffmpeg
