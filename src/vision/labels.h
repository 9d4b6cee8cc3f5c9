#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace foveal::vision {

/// A label per line, in UTF-8. A byte order mark, CRLF, blanks around a label and empty lines at the end are ignored.
std::vector<std::string> read_labels(const std::filesystem::path& path);

}  // namespace foveal::vision
