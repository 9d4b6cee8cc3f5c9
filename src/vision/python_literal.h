// Ultralytics and YOLOv5 write their metadata with Python's str(), which is not JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::vision {

/// A list of strings, or a dictionary from each of 0, 1, 2... to a string. Nothing where the text is neither.
std::optional<std::vector<std::string>> python_strings(std::string_view text);

/// An integer, or a list or tuple of them.
std::optional<std::vector<int64_t>> python_integers(std::string_view text);

}  // namespace foveal::vision
