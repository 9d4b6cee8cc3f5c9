// Where a command writes. All of it is checked before any work is done.
#pragma once

#include "cli/arguments.h"
#include "cli/sources.h"

namespace foveal::cli {

/// A file for each source, under its own name unless an earlier source has taken that.
std::vector<std::filesystem::path> paths_in_folder(std::span<const Source> sources, const std::filesystem::path& folder,
                                                   const std::filesystem::path& extension = {});

/// The file that `--save target` means for each source.
std::vector<std::filesystem::path> save_paths(std::span<const Source> sources, const std::filesystem::path& target);

struct OutputPath {
  std::string_view flag;  ///< that asks for it
  std::filesystem::path path;
  bool is_per_frame = false;  ///< whether NAME.txt stands for NAME_0.txt, NAME_1.txt and so on
};

/// Throws a usage error where an output is, under any name, another output, a standard stream or a file that the
/// command reads: one of `sources`, a part of the model, or what a flag names.
void refuse_overwriting(const Arguments& arguments, std::vector<std::filesystem::path> sources,
                        std::span<const OutputPath> outputs);
std::vector<std::filesystem::path> files_of(std::span<const vision::Source> sources);

/// With its parents. Throws a source error.
void make_folder(const std::filesystem::path& folder);

}  // namespace foveal::cli
