#pragma once

#include <string_view>

namespace foveal::tools::preview {

/// A file of page/, as it was when foveal was built. Empty for any other name.
std::string_view page_file(std::string_view name);

}  // namespace foveal::tools::preview
