#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/paths.h"
#include "image/image.h"
#include "tools/eval/dataset.h"

namespace foveal::tools {
namespace {

namespace fs = std::filesystem;

/// A zip file from a Mac unpacks to a folder __MACOSX beside its contents.
bool is_hidden(const fs::path& path) {
  const std::string name = to_utf8(path.filename());
  return name.starts_with('.') || name == "__MACOSX";
}

bool is_picture(const fs::path& path) {
  constexpr std::array<std::string_view, 6> kOthers = {".avif", ".gif", ".heic", ".jp2", ".pgm", ".ppm"};
  return image::has_image_extension(path) || std::ranges::count(kOthers, image::lower_extension(path)) > 0;
}

/// Sorted, and without hidden ones.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!is_hidden(entry->path())) entries.push_back(entry->path());
  }
  if (error) fail(ErrorKind::source, "cannot read {}: {}", to_utf8(folder), error.message());
  std::ranges::sort(entries);
  return entries;
}

void add_images(const fs::path& folder, std::vector<fs::path>& above, std::vector<fs::path>& images) {
  std::error_code ignored;
  const fs::path real = real_path(folder);
  if (std::ranges::count(above, real) > 0) return;  // a link that leads back up
  above.push_back(real);
  for (const fs::path& entry : entries_of(folder)) {
    const fs::file_status status = fs::status(entry, ignored);
    if (fs::is_directory(status)) {
      add_images(entry, above, images);
    } else if (is_picture(entry) && !fs::is_other(status)) {
      images.push_back(entry);
    }
  }
  above.pop_back();
}

bool is_numbered(const fs::path& folder) {
  return to_utf8(folder.filename()).find_first_not_of("0123456789") == std::string::npos;
}

bool is_a_split(const fs::path& folder) {
  constexpr std::array<std::string_view, 9> kNames = {"train", "training", "val",  "valid",  "validation",
                                                      "dev",   "eval",     "test", "testing"};
  std::string name = to_utf8(folder.filename());
  name.erase(0, name.find_last_of('_') + 1);  // as in seg_train
  for (char& letter : name) letter = static_cast<char>(letter | 0x20);
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace

std::vector<fs::path> images_below(const fs::path& folder) {
  std::vector<fs::path> above;
  std::vector<fs::path> images;
  add_images(folder, above, images);
  return images;
}

Dataset read_class_folders(const fs::path& path, const DatasetOptions& options) {
  std::error_code ignored;
  const fs::path split = path / path_from_utf8(options.split.empty() ? "val" : options.split);
  const fs::path root = !options.split.empty() || fs::is_directory(split, ignored) ? split : path;
  std::vector<fs::path> folders = entries_of(root);
  std::erase_if(folders, [&](const fs::path& entry) { return !fs::is_directory(entry, ignored); });
  if (root == path && !folders.empty() && std::ranges::all_of(folders, is_a_split)) {
    fail(ErrorKind::source, "{}: its folders are splits, not classes; choose one, as with --split {}", to_utf8(path),
         to_utf8(folders.front().filename()));
  }
  if (std::ranges::all_of(folders, is_numbered)) {
    std::ranges::stable_sort(folders, {}, [](const fs::path& folder) { return folder.native().size(); });
  }

  Dataset dataset = {DatasetFormat::class_folders};
  for (const fs::path& folder : folders) {
    const Truth truth = {dataset.categories.size()};
    dataset.categories.push_back({std::ssize(dataset.categories), to_utf8(folder.filename())});
    for (fs::path& image : images_below(folder)) dataset.samples.push_back({std::move(image), {truth}});
  }
  if (dataset.samples.empty()) {
    fail(ErrorKind::source, "{}: a classifier's dataset has a folder of images for each class, and this has none",
         to_utf8(root));
  }
  return dataset;
}

}  // namespace foveal::tools
