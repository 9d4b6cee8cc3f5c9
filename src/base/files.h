#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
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

/// Writes beside `path` and renames, so that a reader sees the old file or the whole new one. Throws a source error.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// Paths cross every interface as UTF-8.
std::filesystem::path path_from_utf8(std::string_view text);
std::string to_utf8(const std::filesystem::path& path);

}  // namespace foveal
