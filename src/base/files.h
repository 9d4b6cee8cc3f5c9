#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace foveal {

/// Read-only bytes, kept alive by `owner`.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Maps a whole file, or reads it where it cannot be mapped. Throws an error of kind `blame` that names the file.
SharedBytes map_file(const std::filesystem::path& path, ErrorKind blame);

/// Copies a whole file of at most `limit` bytes. Unlike a mapping, this is safe where another program may shorten it.
std::string read_file(const std::filesystem::path& path, ErrorKind blame, size_t limit = size_t{1} << 31);

/// Writes beside `path` and renames, so that a reader sees the old file or the whole new one. Throws a source error.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// The same for a file that only its user may read. Missing folders are made, as private as the file.
void replace_private_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// The contents of a plain file that nobody but this user and the administrator can have written, or nothing.
std::optional<std::string> read_private_file(const std::filesystem::path& path, size_t limit);

/// The end of the name of a file which is still being written, or whose writer died.
constexpr std::string_view kPartialFileSuffix = ".partial";

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Paths cross every interface as UTF-8.
std::filesystem::path path_from_utf8(std::string_view text);
std::string to_utf8(const std::filesystem::path& path);

}  // namespace foveal
