// Class names as a spreadsheet or pandas writes them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::vision {

/// CSV quotes a cell that has its separator or a quote, and doubles the quotes inside. Other text stays as it is.
std::string without_quotes(std::string_view cell);
/// Also in quotes, or with the ".0" that a spreadsheet may give it.
std::optional<int64_t> whole_number(std::string_view cell);

/// The column of names in the order of the column of ids, which may have gaps. Nothing where the first line lacks the
/// title of either. Throws a source error for a row that lacks either.
std::optional<std::vector<std::string>> labels_in_table(std::span<const std::string_view> lines);

}  // namespace foveal::vision
