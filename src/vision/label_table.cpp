#include "vision/label_table.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"
#include "vision/text_file.h"

namespace foveal::vision {
namespace {

/// The last of `most` cells takes the rest of the line.
std::vector<std::string> cells_of(std::string_view line, char separator, size_t most) {
  std::vector<std::string> cells;
  size_t start = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < line.size() && cells.size() + 1 < most; ++at) {
    is_quoted = is_quoted != (line[at] == '"' && without_blanks(line.substr(start, 2)).starts_with('"'));
    if (line[at] != separator || is_quoted) continue;
    cells.push_back(without_quotes(without_blanks(line.substr(start, at - start))));
    start = at + 1;
  }
  cells.push_back(without_quotes(without_blanks(line.substr(start))));
  cells.resize(most);
  return cells;
}

/// The place of the first of `wanted` that is there. Only the letters of a title count, in any case.
std::optional<size_t> column_titled(std::span<const std::string> titles,
                                    std::initializer_list<std::string_view> wanted) {
  for (const std::string_view word : wanted) {
    for (size_t column = 0; column < titles.size(); ++column) {
      std::string letters;
      for (const char letter : titles[column]) {
        if (letter != ' ' && letter != '_') letters += static_cast<char>(letter | 0x20);
      }
      if (letters == word) return column;
    }
  }
  return std::nullopt;
}

/// They may be the real ids.
void refuse_other_numbers(std::span<const std::string> titles, std::span<const std::string> cells) {
  for (size_t column = 1; column < cells.size(); ++column) {
    if (!whole_number(cells[column])) continue;
    fail(ErrorKind::source, "its first column or '{}' may hold the ids; give the right one the title 'id'",
         titles[column]);
  }
}

}  // namespace

std::string without_quotes(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"')) return std::string(cell);
  std::string text;
  for (size_t at = 1; at + 1 < cell.size(); ++at) {
    if (cell[at] == '"' && (at + 2 == cell.size() || cell[++at] != '"')) return std::string(cell);
    text += cell[at];
  }
  return text;
}

std::optional<int64_t> whole_number(std::string_view cell) {
  const std::string text = without_quotes(cell);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.c_str(), text.c_str() + text.size(), number);
  const std::string_view rest(end, text.c_str() + text.size());
  return error == std::errc() && (rest.empty() || rest == ".0") ? std::optional(number) : std::nullopt;
}

std::optional<std::vector<std::string>> labels_in_table(std::span<const std::string_view> lines) {
  constexpr int64_t kMostColumns = 32;
  const auto header = std::ranges::find_if_not(lines, &std::string_view::empty);
  const size_t end = header == lines.end() ? std::string_view::npos : header->find_first_of(",;\t");
  if (end == std::string_view::npos) return std::nullopt;
  const char separator = (*header)[end];
  const auto columns = static_cast<size_t>(std::min<int64_t>(std::ranges::count(*header, separator) + 1, kMostColumns));
  const std::vector<std::string> titles = cells_of(*header, separator, columns);
  const auto names = column_titled(titles, {"name", "classname", "displayname", "labelname", "label", "class"});
  auto ids = column_titled(titles, {"id", "index", "classid", "classindex", "labelid", "categoryid"});
  const bool has_only_row_numbers = !ids && titles[0].empty();  // pandas gives its index no title
  if (has_only_row_numbers) ids = 0;
  if (!names || !ids) return std::nullopt;

  std::map<int64_t, std::string> by_id;
  for (auto line = header + 1; line != lines.end(); ++line) {
    if (line->find_first_not_of(",;\t ") == std::string_view::npos) continue;
    std::vector<std::string> cells = cells_of(*line, separator, columns);
    if (has_only_row_numbers && by_id.empty() && columns > 2) refuse_other_numbers(titles, cells);
    const auto id = whole_number(cells[*ids]);
    if (!id || cells[*names].empty() || !by_id.emplace(*id, std::move(cells[*names])).second) {
      fail(ErrorKind::source, "line {} needs a name, and a whole number of its own in column {}",
           line - lines.begin() + 1, *ids + 1);
    }
  }
  std::vector<std::string> labels;
  for (auto& [id, label] : by_id) labels.push_back(std::move(label));
  return labels;
}

}  // namespace foveal::vision
