#include "vision/text_file.h"

#include <algorithm>

#include "base/files.h"

namespace foveal::vision {

std::string read_text(const std::filesystem::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(path, ErrorKind::source);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.find('\0') != std::string::npos) {
    fail(ErrorKind::source, "{}: it is not UTF-8 text; save the file as UTF-8", to_utf8(path));
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  const std::string whole = read_text(path);
  const char line_end = whole.find('\n') == std::string::npos ? '\r' : '\n';
  std::vector<std::string> lines;
  for (std::string_view text = whole; !text.empty();) {
    const std::string_view line = text.substr(0, text.find(line_end));
    lines.emplace_back(without_blanks(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  const size_t first = text.find_first_not_of(kBlanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

}  // namespace foveal::vision
