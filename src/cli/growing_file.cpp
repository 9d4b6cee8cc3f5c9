#include "cli/growing_file.h"

#include <cerrno>
#include <utility>

#include "base/files.h"
#include "cli/output_paths.h"

namespace foveal::cli {
namespace {

std::string write_failure(const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return fmt::format("cannot write {}: {}", to_utf8(path), cause);
}

}  // namespace

GrowingFile::GrowingFile(std::filesystem::path path, std::string beginning, std::string ending)
    : path_(std::move(path)), ending_(std::move(ending)), waiting_(std::move(beginning)) {
  make_folder(path_.parent_path());
  std::error_code ignored;
  has_older_ = std::filesystem::is_regular_file(path_, ignored);
  file_.open(path_, has_older_ ? std::ios::binary | std::ios::app : std::ios::binary);
  if (!file_) throw Error(ErrorKind::source, write_failure(path_));
  is_plain_ = std::filesystem::is_regular_file(path_, ignored);
}

void GrowingFile::add(std::string_view records) {
  has_records_ = true;
  if (file_.is_open()) waiting_ += records;
}

std::optional<std::string> GrowingFile::flush() {
  if (!file_.is_open() || waiting_.empty() || (has_older_ && !has_records_)) return std::nullopt;
  if (auto error = std::exchange(has_older_, false) ? take_over_older() : std::nullopt) return error;
  const bool keeps_ending = is_plain_ && !ending_.empty();
  if (keeps_ending) file_.seekp(static_cast<std::streamoff>(written_));
  if (!(file_ << waiting_ << (keeps_ending ? ending_ : "") << std::flush)) return give_up();
  written_ += waiting_.size();
  waiting_.clear();
  return std::nullopt;
}

std::optional<std::string> GrowingFile::finish() {
  if (!is_plain_) add(ending_);
  if (auto error = flush()) return error;
  if (!file_.is_open()) return std::nullopt;
  file_.close();  // a network file system reports a full disk only now
  return file_ ? std::nullopt : std::optional(write_failure(path_));
}

/// It first grows to the size of what is waiting, so that a full disk leaves it as it was. A new file and a rename
/// would fail where the folder is not the user's, or the file is mounted alone into a container.
std::optional<std::string> GrowingFile::take_over_older() {
  std::error_code error;
  const uintmax_t older = std::filesystem::file_size(path_, error);
  const size_t needed = waiting_.size() + ending_.size();
  if (!error && older < needed && !(file_ << std::string(needed - older, '\n') << std::flush)) {
    std::string message = write_failure(path_);
    file_.close();
    std::filesystem::resize_file(path_, older, error);
    return message;
  }
  file_.close();
  std::filesystem::resize_file(path_, needed, error);
  if (!error) file_.open(path_, std::ios::binary | std::ios::in);  // which keeps the room
  if (!file_.is_open()) file_.open(path_, std::ios::binary);
  return std::nullopt;
}

std::string GrowingFile::give_up() {
  namespace fs = std::filesystem;
  std::string message = write_failure(path_);
  file_.close();
  if (!is_plain_) return message;
  std::error_code error;
  // The old ending's room is kept for it.
  fs::resize_file(path_, written_ == 0 ? 0 : written_ + ending_.size(), error);
  if (written_ == 0) {
    if (!fs::is_symlink(path_, error)) fs::remove(path_, error);
    return message;
  }
  std::ofstream mended(path_, std::ios::binary | std::ios::in);
  const bool is_whole = !error && mended.seekp(static_cast<std::streamoff>(written_)) << ending_ << std::flush;
  return is_whole ? message + ". It keeps the results before that" : message;
}

}  // namespace foveal::cli
