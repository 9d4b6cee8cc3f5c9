#include "vision/labels.h"

#include <algorithm>

#include "base/files.h"

namespace foveal::vision {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  const size_t first = text.find_first_not_of(kBlanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const SharedBytes file = map_file(path, ErrorKind::source);
  std::string_view text(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.find('\0') != std::string_view::npos) {
    fail(ErrorKind::source, "{}: the labels are not UTF-8 text; save the file as UTF-8", to_utf8(path));
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::vector<std::string> labels;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find(line_end));
    labels.emplace_back(trimmed(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) fail(ErrorKind::source, "{}: the file has no labels; write one on each line", to_utf8(path));
  return labels;
}

}  // namespace foveal::vision
