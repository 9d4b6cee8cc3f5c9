#pragma once

#include <optional>
#include <string_view>

namespace foveal {

/// Takes a code point off the front of `text`, which is not empty. Where that is not UTF-8, it takes one byte and
/// returns nothing.
std::optional<char32_t> take_code_point(std::string_view& text);

}  // namespace foveal
