#include "cli/output_paths.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "import/model_files.h"
#include "video/address.h"
#include "video/writer.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

fs::path own_file_name(const Source& source) {
  const fs::path own = path_from_utf8(source.name).filename();
  if (!source.is_video()) return image::can_save(own) ? own : fs::path(own).concat(".jpg");
  if (video::is_camera(source.name)) {
    return path_from_utf8(source.name.substr(0, source.name.find('?'))).filename().concat(".mp4");
  }
  return source.name.find("://") == std::string::npos ? own.stem().concat(".mp4") : "stream.mp4";
}

/// Also of a path such as `new/../photo.jpg`, which leads nowhere until its folder is made.
fs::path place_of(const fs::path& path) { return comparable_path(future_path(path)); }

/// The outputs, to be found by any name.
class Claims {
 public:
  void add(const OutputPath& output) {
    const fs::path place = place_of(output.path);
    if (output.is_per_frame) {
      series_.emplace(place, &output);
      return;
    }
    std::error_code ignored;
    const OutputPath* other = fs::hard_link_count(place, ignored) > 1 ? find(place) : find_by_name(place);
    if (other != nullptr) refuse_both(*other, output);
    places_.emplace(place, &output);
    if (const auto stamp = stamp_of(place)) existing_.emplace(*stamp, place);
  }

  const OutputPath* find(const fs::path& place) const {
    if (const OutputPath* named = find_by_name(place)) return named;
    const auto stamp = stamp_of(place);
    if (!stamp) return nullptr;
    std::error_code ignored;
    for (auto [other, end] = existing_.equal_range(*stamp); other != end; ++other) {
      if (fs::equivalent(other->second, place, ignored)) return places_.at(other->second);
    }
    return nullptr;
  }

 private:
  /// Only files of one size and time can be the same, which spares comparing every pair.
  using Stamp = std::pair<uintmax_t, fs::file_time_type>;
  static std::optional<Stamp> stamp_of(const fs::path& place) {
    std::error_code error;
    const uintmax_t size = fs::file_size(place, error);
    return error ? std::nullopt : std::optional(Stamp(size, fs::last_write_time(place, error)));
  }

  const OutputPath* find_by_name(const fs::path& place) const {
    if (const auto same = places_.find(place); same != places_.end()) return same->second;
    const auto series = series_.find(without_frame_number(place));
    return series != series_.end() ? series->second : nullptr;
  }

  static fs::path without_frame_number(const fs::path& place) {
    const std::string stem = to_utf8(place.stem());
    const size_t end = stem.find_last_not_of("0123456789");
    if (end == std::string::npos || end + 1 == stem.size() || stem[end] != '_') return {};
    return place.parent_path() / path_from_utf8(stem.substr(0, end)).concat(place.extension().native());
  }

  [[noreturn]] static void refuse_both(const OutputPath& first, const OutputPath& second) {
    if (first.flag == second.flag) {
      fail(ErrorKind::usage, "{} would write {} for two sources; rename one", first.flag, to_utf8(second.path));
    }
    fail(ErrorKind::usage, "{} and {} name the same file, {}", first.flag, second.flag, to_utf8(second.path));
  }

  std::map<fs::path, const OutputPath*> places_;
  std::map<fs::path, const OutputPath*> series_;
  std::multimap<Stamp, fs::path> existing_;
};

}  // namespace

std::vector<fs::path> paths_in_folder(std::span<const Source> sources, const fs::path& folder,
                                      const fs::path& extension) {
  std::vector<fs::path> paths;
  std::set<fs::path> taken;
  std::map<fs::path, int> copies;  // a dataset's folders may each have a 0.jpg
  for (const Source& source : sources) {
    const fs::path file = path_from_utf8(source.name).filename();
    // The labels of a.webp are a.txt, though its picture is saved as a.webp.jpg.
    fs::path own = !extension.empty() && image::has_image_extension(file) ? file : own_file_name(source);
    if (!extension.empty()) own.replace_extension(extension);
    fs::path name = own;
    while (!taken.insert(comparable_path(name)).second) {
      const int copy = ++copies.try_emplace(own, 1).first->second;
      name = path_from_utf8(fmt::format("{}-{}{}", to_utf8(own.stem()), copy, to_utf8(own.extension())));
    }
    paths.push_back(folder / name);
  }
  return paths;
}

std::vector<fs::path> save_paths(std::span<const Source> sources, const fs::path& target) {
  if (to_utf8(target).find("://") != std::string::npos) fail(ErrorKind::usage, "--save takes a path, not a URL");
  std::error_code ignored;
  std::vector<fs::path> paths = {target};
  if (fs::is_directory(target, ignored) || !target.has_extension()) {
    paths = paths_in_folder(sources, target);
  } else if (sources.size() > 1) {
    fail(ErrorKind::usage, "--save needs a folder for {} sources; end '{}' with / if it is one", sources.size(),
         to_utf8(target));
  } else if (sources.front().is_video()) {
    if (!video::can_write(target)) {
      fail(ErrorKind::usage, "--save takes a .mp4, .mov or .mkv file for a video; end '{}' with / if it is a folder",
           to_utf8(target));
    }
  } else if (!image::can_save(target)) {
    fail(ErrorKind::usage, "--save takes a .jpg, .jpeg or .png file or a folder; end '{}' with / if it is a folder",
         to_utf8(target));
  }
  return paths;
}

void refuse_overwriting(const Arguments& arguments, std::vector<fs::path> sources,
                        std::span<const OutputPath> outputs) {
  if (outputs.empty()) return;
  Claims claims;
  for (const bool is_per_frame : {true, false}) {
    for (const OutputPath& output : outputs) {
      if (output.is_per_frame == is_per_frame) claims.add(output);
    }
  }
  std::error_code ignored;
  for (const char* stream : {"stdout", "stderr"}) {
    const fs::path printed = fs::path("/dev") / stream;
    const OutputPath* output = fs::is_regular_file(printed, ignored) ? claims.find(place_of(printed)) : nullptr;
    if (output == nullptr) continue;
    fail(ErrorKind::usage, "{} names the file that {} goes to, {}; choose another place", output->flag, stream,
         to_utf8(output->path));
  }
  std::vector<fs::path> inputs = std::move(sources);
  std::ranges::move(importer::files_of_model(path_from_utf8(arguments.model)), std::back_inserter(inputs));
  for (const std::string& named : {arguments.labels_file, arguments.records.coco_ids}) {
    inputs.push_back(path_from_utf8(named));
  }
  for (const fs::path& input : inputs) {
    const OutputPath* output = fs::exists(input, ignored) ? claims.find(place_of(input)) : nullptr;
    if (output == nullptr) continue;
    fail(ErrorKind::usage, "{} would overwrite the input {}; choose another place", output->flag, to_utf8(input));
  }
}

std::vector<fs::path> files_of(std::span<const vision::Source> sources) {
  std::vector<fs::path> files;
  for (const vision::Source& source : sources) {
    if (const auto* list = std::get_if<vision::ImageFiles>(&source)) {
      files.insert(files.end(), list->files.begin(), list->files.end());
    } else {
      files.push_back(path_from_utf8(std::get<vision::VideoAddress>(source).address));
    }
  }
  return files;
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail(ErrorKind::source, "cannot make the folder {}: {}", to_utf8(folder), error.message());
}

}  // namespace foveal::cli
