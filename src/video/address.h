#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::video {

/// Where a video comes from. Nothing here needs FFmpeg or touches the source.
struct Address {
  enum class Kind : uint8_t { file, camera, rtsp, http };

  /// A path, /dev/videoN, or an rtsp(s):// or http(s):// URL whose password may be percent-encoded or as it is typed.
  /// Throws a source error for a malformed URL or another scheme.
  static Address parse(std::string_view source);

  Kind kind = Kind::file;
  std::string location;              ///< for FFmpeg alone: it has the password
  std::vector<std::string> secrets;  ///< in each form that a message might have them, the longest first
};

/// Any source's name for output, with *** for its password, however malformed it is.
std::string display_name(std::string_view source);

/// Whether a source is a URL, a camera, or a file with a video's extension.
bool is_video(std::string_view source);
bool has_video_extension(std::string_view source);
bool is_camera(std::string_view source);

}  // namespace foveal::video
