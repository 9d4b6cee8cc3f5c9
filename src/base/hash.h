#pragma once

#include <string>
#include <string_view>

namespace foveal {

/// The 128-bit xxHash3 of `bytes` as 32 hexadecimal digits. It detects accidents, not forgery.
std::string digest(std::string_view bytes);

}  // namespace foveal
