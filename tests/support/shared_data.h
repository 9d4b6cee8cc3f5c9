#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>

namespace foveal::test {

/// The reason to give for a skip when `shared_file` finds nothing.
constexpr const char* kNoSharedData = "the third-party test data is not in ../shared or $FOVEAL_SHARED";

/// A file such as "data/models/mnist.onnx" in $FOVEAL_SHARED, or else in ../shared. Tests run in the project's root.
inline std::optional<std::filesystem::path> shared_file(const std::filesystem::path& relative) {
  const char* folder = std::getenv("FOVEAL_SHARED");
  const std::filesystem::path path = (folder != nullptr && *folder != '\0' ? folder : "../shared") / relative;
  return std::filesystem::exists(path) ? std::optional(path) : std::nullopt;
}

}  // namespace foveal::test
