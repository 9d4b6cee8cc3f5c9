#pragma once

#include "gpu/device.h"
#include "video/ffmpeg/av.h"
#include "video/ffmpeg/picture.h"

namespace foveal::video::ffmpeg {

/// NVDEC for one stream, in the GPU's primary context and on a CUDA stream of its own.
///
/// The decoder has few surfaces, and fails when they run out. So each picture moves to a buffer of ours at once, within
/// the GPU, and whoever reads frames may hold as many as a batch needs.
class Nvdec {
 public:
  /// While this lives, the thread has one of the process's places in the decoder. Threads beyond about two for each of
  /// the GPU's engines only contend for the driver's locks, and so multiply the CPU time of a frame.
  class Place {
   public:
    Place();
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();
  };

  /// FFmpeg's decoder that drives NVDEC for a codec, or null.
  static const AVCodec* decoder_for(AVCodecID codec);

  /// Throws a Refusal where FFmpeg cannot use the GPU.
  explicit Nvdec(int ordinal);

  AVBufferRef* share_device() const;
  /// Inside `get_format`: sets the codec up for pictures of its present size and format. False where they do not suit.
  bool prepare(AVCodecContext& codec) const;
  /// Queues the move. The surface may be released at once, since its next use is on the same stream.
  Frame take(const AVFrame& surface, Pictures& pictures);
  /// Sleeps until the moves are done.
  void finish() const noexcept;

 private:
  struct Buffer;
  struct Pool;

  gpu::Device device_;
  gpu::Stream stream_;
  gpu::Event finished_;
  Owned<AVBufferRef> ffmpeg_device_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace foveal::video::ffmpeg
