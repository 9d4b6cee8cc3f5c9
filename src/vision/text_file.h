#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::vision {

/// A UTF-8 file without its byte order mark. Throws a source error that names the file, also for UTF-16.
std::string read_text(const std::filesystem::path& path);

/// The lines of such a file, whatever ends them, without the blanks around each.
std::vector<std::string> read_lines(const std::filesystem::path& path);

std::string_view without_blanks(std::string_view text);

}  // namespace foveal::vision
