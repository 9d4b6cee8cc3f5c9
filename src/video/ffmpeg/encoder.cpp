#include "video/ffmpeg/encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/files.h"
#include "base/system.h"
#include "video/ffmpeg/av.h"
#include "video/ffmpeg/log.h"

namespace foveal::video::ffmpeg {
namespace {

namespace fs = std::filesystem;

/// The usual frame rates divide it, and MPEG-4 allows no more than 16 bits.
constexpr int kTicksPerSecond = 60000;
constexpr double kUsualFrameRate = 25;
/// In seconds. MP4 has 31 bits for the ticks between two pictures, and a camera may be off for a night.
constexpr double kLongestGap = 3600;
constexpr int kMostEncoderThreads = 4;
/// In the order of PixelFormat.
constexpr std::array kFormats = {AV_PIX_FMT_RGB24, AV_PIX_FMT_BGR24, AV_PIX_FMT_RGB0, AV_PIX_FMT_BGR0,
                                 AV_PIX_FMT_GRAY8};

/// A container that is written under another name, and removed unless it gets a picture.
class Output {
 public:
  explicit Output(fs::path path) : path_(std::move(path)), partial_(fs::path(path_) += kPartialFileSuffix) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  ~Output() {
    if (format == nullptr) return;
    const Log::Scope scope(log);
    avio_closep(&format->pb);
    avformat_free_context(format);
    std::error_code ignored;
    if (is_made_ && !has_pictures) fs::remove(partial_, ignored);
  }

  void open(const char* container) {
    std::error_code ignored;
    if (fs::is_directory(path_, ignored)) check(AVERROR(EISDIR));
    check(avformat_alloc_output_context2(&format, nullptr, container, nullptr));
    check(avio_open(&format->pb, ("file:" + to_utf8(partial_)).c_str(), AVIO_FLAG_WRITE));
    is_made_ = true;
  }

  void complete() {
    check(av_write_trailer(format));
    check(avio_closep(&format->pb));
    std::error_code error;
    fs::rename(partial_, path_, error);
    if (error)
      fail(ErrorKind::source, "cannot rename {} to {}: {}", to_utf8(partial_), to_utf8(path_), error.message());
  }

  void check(int code) {
    if (code >= 0) return;
    fail(ErrorKind::source, "cannot write {}: {}{}", to_utf8(path_), log.explain(code),
         has_pictures ? ". What was written is in " + to_utf8(partial_) : "");
  }

  Log log;
  AVFormatContext* format = nullptr;
  bool has_pictures = false;

 private:
  fs::path path_;
  fs::path partial_;
  bool is_made_ = false;
};

class FileEncoder final : public Encoder {
 public:
  FileEncoder(const fs::path& path, const char* container, double frame_rate)
      : output_(path), frame_rate_(frame_rate >= 0.01 && frame_rate < 1000 ? frame_rate : kUsualFrameRate) {
    const Log::Scope scope(output_.log);
    output_.open(container);
  }

  ~FileEncoder() override {
    const Log::Scope scope(output_.log);
    codec_.reset();
  }

  void write(const FrameView& picture, double time) override {
    const Log::Scope scope(output_.log);
    if (!codec_) start(picture.width, picture.height, time);
    output_.check(av_frame_make_writable(frame_.get()));
    convert(picture);
    first_time_ +=
        std::max(time - first_time_ - static_cast<double>(earliest_tick_) / kTicksPerSecond - kLongestGap, 0.0);
    // Matroska counts milliseconds, and no two pictures may share one.
    frame_->pts = std::max<int64_t>(std::llround((time - first_time_) * kTicksPerSecond), earliest_tick_);
    earliest_tick_ = frame_->pts + kTicksPerSecond / 1000;
    encode(frame_.get());
  }

  void finish() override {
    if (stream_ == nullptr) return;
    const Log::Scope scope(output_.log);
    encode(nullptr);
    output_.complete();
  }

 private:
  int open_codec(const AVCodec& encoder, int width, int height) {
    Owned<AVCodecContext> codec = own(avcodec_alloc_context3(&encoder));
    codec->width = width;
    codec->height = height;
    codec->pix_fmt = AV_PIX_FMT_YUV420P;
    codec->colorspace = AVCOL_SPC_BT709;
    codec->color_primaries = AVCOL_PRI_BT709;
    codec->color_trc = AVCOL_TRC_BT709;
    codec->color_range = AVCOL_RANGE_MPEG;
    codec->time_base = {1, kTicksPerSecond};
    codec->framerate = av_d2q(frame_rate_, kTicksPerSecond);
    codec->gop_size = static_cast<int>(std::ceil(2 * frame_rate_));
    codec->thread_count = std::min(usable_cores(), kMostEncoderThreads);
    codec->opaque = &output_.log;
    codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    Dictionary options;
    if (std::string_view(encoder.name) == "libx264") {
      options.set("preset", "superfast");
      options.set("tune", "zerolatency");  // it holds no frames back, so that finishing is quick
    } else if (encoder.id == AV_CODEC_ID_MPEG4) {
      codec->flags |= AV_CODEC_FLAG_QSCALE;
      codec->global_quality = 3 * FF_QP2LAMBDA;
    } else {
      codec->bit_rate = std::llround(0.15 * width * height * frame_rate_);
    }
    const int code = avcodec_open2(codec.get(), &encoder, options.address());
    if (code >= 0) codec_ = std::move(codec);
    return code;
  }

  void start(int width, int height, double time) {
    first_time_ = time;
    // Players take 4:2:0 only at even sizes.
    frame_->width = width + width % 2;
    frame_->height = height + height % 2;
    frame_->format = AV_PIX_FMT_YUV420P;
    int code = AVERROR_ENCODER_NOT_FOUND;
    for (const char* name : {"libx264", "libopenh264", "mpeg4"}) {
      const AVCodec* encoder = avcodec_find_encoder_by_name(name);
      if (encoder != nullptr && !codec_) code = open_codec(*encoder, frame_->width, frame_->height);
    }
    output_.check(code);
    frame_->quality = codec_->global_quality;
    output_.check(av_frame_get_buffer(frame_.get(), 0));

    AVStream* stream = avformat_new_stream(output_.format, nullptr);
    if (stream == nullptr) throw std::bad_alloc();
    stream->time_base = codec_->time_base;
    stream->avg_frame_rate = codec_->framerate;
    output_.check(avcodec_parameters_from_context(stream->codecpar, codec_.get()));
    output_.check(avformat_write_header(output_.format, nullptr));
    stream_ = stream;
  }

  void convert(const FrameView& picture) {
    // swscale reads past the end of a row, so it gets a padded copy.
    const AVPixelFormat format = kFormats.at(static_cast<size_t>(picture.format));
    if (!padded_ || padded_->width != picture.width || padded_->height != picture.height || padded_->format != format) {
      Owned<AVFrame> padded = own(av_frame_alloc());
      padded->width = picture.width;
      padded->height = picture.height;
      padded->format = format;
      output_.check(av_frame_get_buffer(padded.get(), 0));
      scaler_.reset(sws_getContext(picture.width, picture.height, format, frame_->width, frame_->height,
                                   AV_PIX_FMT_YUV420P, SWS_BILINEAR, nullptr, nullptr, nullptr));
      padded_.reset();
      output_.check(scaler_ ? 0 : AVERROR(EINVAL));
      const int* factors = sws_getCoefficients(SWS_CS_ITU709);
      sws_setColorspaceDetails(scaler_.get(), factors, 1, factors, 0, 0, 1 << 16, 1 << 16);
      padded_ = std::move(padded);
    }
    for (int64_t y = 0; y < picture.height; ++y) {
      std::memcpy(padded_->data[0] + y * padded_->linesize[0], picture.data + y * picture.pitch,
                  static_cast<size_t>(picture.width) * static_cast<size_t>(bytes_per_pixel(picture.format)));
    }
    sws_scale(scaler_.get(), padded_->data, padded_->linesize, 0, picture.height, frame_->data, frame_->linesize);
  }

  void encode(const AVFrame* frame) {
    if (stream_ == nullptr) output_.check(AVERROR(EIO));
    output_.check(avcodec_send_frame(codec_.get(), frame));
    while (true) {
      const int code = avcodec_receive_packet(codec_.get(), packet_.get());
      if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) return;
      output_.check(code);
      packet_->duration = std::llround(kTicksPerSecond / frame_rate_);  // it counts only for the last
      av_packet_rescale_ts(packet_.get(), codec_->time_base, stream_->time_base);
      output_.check(av_interleaved_write_frame(output_.format, packet_.get()));
      output_.has_pictures = true;
    }
  }

  Output output_;
  const double frame_rate_;
  Owned<AVCodecContext> codec_;
  AVStream* stream_ = nullptr;  ///< once the header is written
  Owned<SwsContext> scaler_;
  Owned<AVFrame> padded_;
  Owned<AVFrame> frame_ = own(av_frame_alloc());
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  double first_time_ = 0;
  int64_t earliest_tick_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> create(const fs::path& path, const char* container, double frame_rate) {
  return std::make_unique<FileEncoder>(path, container, frame_rate);
}

}  // namespace foveal::video::ffmpeg
