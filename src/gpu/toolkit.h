#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace foveal::gpu {

/// Where one of the CUDA toolkit's libraries, such as "nvrtc", may be: version 13 before 12, and for each beside
/// foveal, on the system's path, then in a toolkit. If the environment `variable` is set, only the file that it names.
std::vector<std::filesystem::path> library_places(std::string_view name, const char* variable);

}  // namespace foveal::gpu
