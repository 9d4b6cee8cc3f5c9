#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace foveal::cli {

/// A file that grows with the results, so that a camera may run for days. It is well-formed after each flush, and goes
/// back to that state if the next one fails, as on a full disk.
class GrowingFile {
 public:
  /// Makes its folder. An older file is replaced only once something is added and has room. Throws a source error.
  GrowingFile(std::filesystem::path path, std::string beginning, std::string ending);

  void add(std::string_view records);
  /// These return what went wrong, once. The file is then given up.
  std::optional<std::string> flush();
  std::optional<std::string> finish();

 private:
  std::optional<std::string> take_over_older();
  std::string give_up();

  const std::filesystem::path path_;
  const std::string ending_;
  std::ofstream file_;
  bool is_plain_ = false;  ///< unlike a pipe, which can take the ending only once
  bool has_older_ = false;
  bool has_records_ = false;
  std::string waiting_;
  uint64_t written_ = 0;  ///< without the ending
};

}  // namespace foveal::cli
