#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "import/import.h"

namespace foveal::vision {

/// A label per line, in UTF-8. A byte order mark, CRLF, blanks around a label and empty lines at the end are ignored,
/// and so is a numbering of all lines such as "0,tench".
std::vector<std::string> read_labels(const std::filesystem::path& path);

/// A label for each class: the `given` ones, or else the `names` of the metadata, or else the class numbers. Another
/// count is a model error, which says what the model was `read_as`.
std::vector<std::string> choose_labels(int64_t classes, std::string_view read_as, const importer::Metadata& metadata,
                                       std::vector<std::string> given);

}  // namespace foveal::vision
