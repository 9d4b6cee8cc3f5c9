#include "vision/labels.h"

#include "vision/python_literal.h"
#include "vision/text_file.h"

namespace foveal::vision {
namespace {

/// Where every line begins with its class number and a comma, colon or tab, as in "0,tench", that is no part of it.
std::vector<std::string> without_numbering(const std::vector<std::string>& lines) {
  std::vector<std::string> labels;
  for (const std::string_view line : lines) {
    const std::string number = std::to_string(labels.size());
    const size_t end = line.find_first_of(",:\t");
    if (end == std::string_view::npos || line.substr(0, end) != number || end + 1 == line.size()) return lines;
    labels.emplace_back(without_blanks(line.substr(end + 1)));
  }
  return labels;
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  std::vector<std::string> lines = read_lines(path);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.empty()) fail(ErrorKind::source, "{}: the file has no labels; write one on each line", to_utf8(path));
  return without_numbering(lines);
}

std::vector<std::string> choose_labels(int64_t classes, std::string_view read_as, const importer::Metadata& metadata,
                                       std::vector<std::string> given) {
  const bool is_given = !given.empty();
  std::vector<std::string> labels = std::move(given);
  if (const auto entry = metadata.find("names"); !is_given && entry != metadata.end()) {
    auto names = python_strings(entry->second);
    if (!names) fail(ErrorKind::model, "the class names in its metadata cannot be read; give them with --labels");
    labels = *std::move(names);
  }
  if (labels.empty()) {
    for (int64_t id = 0; id < classes; ++id) labels.push_back(std::to_string(id));
  }
  if (std::ssize(labels) != classes) {
    fail(ErrorKind::model, "as {} it has {} classes, but {} {} labels; give one for each class with --labels", read_as,
         classes, is_given ? "it was given" : "its metadata has", labels.size());
  }
  return labels;
}

}  // namespace foveal::vision
