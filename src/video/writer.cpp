#include "video/writer.h"

#include <cmath>

#include "base/files.h"
#include "ir/frame_layout.h"
#include "video/module.h"

namespace foveal::video {
namespace {

const char* container_of(const std::filesystem::path& path) {
  std::string extension = to_utf8(path.extension());
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (extension == ".mp4") return "mp4";
  if (extension == ".mov") return "mov";
  return extension == ".mkv" ? "matroska" : nullptr;
}

}  // namespace

bool can_write(const std::filesystem::path& path) { return container_of(path) != nullptr; }

Writer::Writer(const std::filesystem::path& path, double frame_rate) {
  if (!can_write(path))
    fail(ErrorKind::source, "cannot write {}: a video's name ends in .mp4, .mov or .mkv", to_utf8(path));
  encoder_ = ffmpeg_module().create(path, container_of(path), frame_rate);
}

Writer::~Writer() {
  try {
    finish();
  } catch (const Error&) {  // whoever wants to know calls `finish`
  }
}

void Writer::write(const FrameView& picture, double time) {
  if (!encoder_) fail(ErrorKind::usage, "the video is finished, and takes no more pictures");
  if (picture.format == PixelFormat::yuv || picture.memory == Memory::device || picture.turn != Turn{}) {
    fail(ErrorKind::usage, "a picture for a video must be upright, interleaved and on the host");
  }
  if (!std::isfinite(time)) fail(ErrorKind::usage, "a picture's time must be finite");
  ir::describe_frame(picture);
  encoder_->write(picture, time);
}

void Writer::finish() {
  if (const auto encoder = std::move(encoder_)) encoder->finish();
}

}  // namespace foveal::video
