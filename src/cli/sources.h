#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cli/console.h"
#include "image/image.h"

namespace foveal::cli {

/// An image file, or a SOURCE that gave none.
struct Source {
  std::string name;
  std::string error;

  /// Throws a source error.
  image::Image load() const;
};

/// Keeps the order. A folder gives its own JPEG and PNG files by name, without hidden ones.
std::vector<Source> find_sources(std::span<const std::string> names, Console& console);

/// The file that `--save target` means for each source. Refuses to overwrite a source.
std::vector<std::filesystem::path> save_paths(std::span<const Source> sources, const std::filesystem::path& target);

/// Throws a usage error where an output is one of the inputs, under any name.
void refuse_overwriting(std::span<const std::filesystem::path> inputs, std::span<const std::filesystem::path> outputs);

/// With its parents. Throws a source error.
void make_folder(const std::filesystem::path& folder);

}  // namespace foveal::cli
