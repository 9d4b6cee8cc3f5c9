// The forms in which people keep a list of class names.
#include <algorithm>
#include <set>

#include "base/files.h"
#include "vision/label_table.h"
#include "vision/labels.h"
#include "vision/python_literal.h"
#include "vision/text_file.h"

namespace foveal::vision {
namespace {

struct NumberedLabel {
  int64_t number = 0;
  char separator = 0;
  std::string_view label;
};

/// A line such as "0,tench" or "0 tench".
std::optional<NumberedLabel> number_first(std::string_view line) {
  const size_t end = line.find_first_of(",;: \t");
  const auto number = whole_number(line.substr(0, end));
  if (!number || end == std::string_view::npos) return std::nullopt;
  const std::string_view rest = without_blanks(line.substr(end));
  const bool is_marked = rest.find_first_of(",;:") == 0;
  const std::string_view label = without_blanks(rest.substr(is_marked ? 1 : 0));
  if (label.empty()) return std::nullopt;
  return NumberedLabel{*number, is_marked ? rest.front() : line[end], label};
}

/// A line such as "tench,0". After a space or a colon, a number is part of the name.
std::optional<NumberedLabel> number_last(std::string_view line) {
  const size_t end = line.find_last_of(",;\t");
  if (end == std::string_view::npos || end == 0) return std::nullopt;
  const auto number = whole_number(without_blanks(line.substr(end + 1)));
  if (!number) return std::nullopt;
  return NumberedLabel{*number, line[end], without_blanks(line.substr(0, end))};
}

/// Nothing unless the lines, after a header if there is one, have each number from 0 or 1 once.
std::optional<std::vector<std::string>> by_their_numbers(std::span<const std::string_view> lines,
                                                         decltype(number_first) as_numbered) {
  std::vector<NumberedLabel> rows;
  std::string_view header;
  for (const std::string_view line : lines) {
    if (const auto row = as_numbered(line)) {
      rows.push_back(*row);
    } else if (!line.empty()) {
      if (!rows.empty() || !header.empty()) return std::nullopt;
      header = line;
    }
  }
  if (rows.empty()) return std::nullopt;
  std::ranges::sort(rows, {}, &NumberedLabel::number);
  const auto [first, separator, first_label] = rows.front();
  // "1 euro" and "2 euros" are names, and so are "1,5 l" and "2,5 l".
  const bool may_be_a_name = separator == ' ' || first_label.find_first_of("0123456789") == 0;
  if (first != 0 && (first != 1 || may_be_a_name)) return std::nullopt;
  if (!header.empty() && (rows.size() < 2 || header.find(separator) == std::string_view::npos)) return std::nullopt;

  std::vector<std::string> labels;
  for (const NumberedLabel& row : rows) {
    if (row.number != first + std::ssize(labels)) return std::nullopt;
    labels.push_back(without_quotes(row.label));
  }
  // In "0 kg" and "1 kg", or "pH 7,0" and "pH 7,1", only the numbers tell the classes apart.
  const std::set<std::string_view> distinct(labels.begin(), labels.end());
  if (2 * distinct.size() <= labels.size()) return std::nullopt;
  return labels;
}

/// A spreadsheet ends every line with a separator for each empty column.
void drop_empty_columns(std::span<std::string_view> lines) {
  size_t columns = std::string_view::npos;
  for (const std::string_view line : lines) {
    if (!line.empty()) columns = std::min(columns, line.size() - (line.find_last_not_of(",;") + 1));
  }
  for (std::string_view& line : lines) line.remove_suffix(std::min(columns, line.size()));
}

std::vector<std::string> labels_on_lines(std::string_view text) {
  constexpr size_t kMostLines = size_t{1} << 20;
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    if (lines.size() == kMostLines) fail(ErrorKind::source, "it has more than {} lines", kMostLines);
    lines.push_back(take_line(text));
  }
  drop_empty_columns(lines);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (auto column = labels_in_table(lines)) return *std::move(column);
  for (const auto form : {number_first, number_last}) {
    if (auto numbered = by_their_numbers(lines, form)) return *std::move(numbered);
  }
  if (std::ranges::any_of(lines, [](std::string_view line) { return line.starts_with("names:"); })) {
    fail(ErrorKind::source, "it is a dataset's YAML; copy its names into a file of their own, one on each line");
  }
  std::vector<std::string> labels;
  for (const std::string_view line : lines) {
    // Quotes that a spreadsheet had no reason to add are the label's own.
    const bool is_cell = line.find_first_of(",;\"", 1) < line.size() - 1;
    labels.push_back(is_cell ? without_quotes(line) : std::string(line));
  }
  return labels;
}

}  // namespace

std::vector<std::string> parse_labels(std::string_view text) {
  auto listed = python_strings(text);
  // On lines, a list that is not well formed would give labels with brackets and quotes.
  if (!listed && (text.starts_with('{') || text.starts_with("[\"") || text.starts_with("['"))) {
    fail(ErrorKind::source,
         "it is neither a list of names nor a dictionary from 0, 1, 2... to names; write one on each line");
  }
  std::vector<std::string> labels = listed ? *std::move(listed) : labels_on_lines(text);
  if (labels.empty()) fail(ErrorKind::source, "the file has no labels; write one on each line");
  return labels;
}

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  const std::string text = read_text(path, size_t{16} << 20);
  try {
    return parse_labels(text);
  } catch (const Error& error) {
    fail(ErrorKind::source, "{}: {}", to_utf8(path), error.what());
  }
}

}  // namespace foveal::vision
