#include "gpu/toolkit.h"

#include "base/files.h"
#include "base/system.h"

namespace foveal::gpu {

std::vector<std::filesystem::path> library_places(std::string_view name, const char* variable) {
  if (const auto chosen = environment(variable)) return {path_from_utf8(*chosen)};
  std::vector<std::filesystem::path> folders = {own_folder(), own_folder() / "lib", ""};
  for (const auto& toolkit : {environment("CUDA_HOME"), environment("CUDA_PATH"), {"/usr/local/cuda"}}) {
    if (toolkit) folders.push_back(path_from_utf8(*toolkit) / "lib64");
  }
  std::vector<std::filesystem::path> places;
  for (const int major : {13, 12}) {
    for (const auto& folder : folders) places.push_back(folder / fmt::format("lib{}.so.{}", name, major));
  }
  return places;
}

}  // namespace foveal::gpu
