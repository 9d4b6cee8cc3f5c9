#include "image/image.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "image/codecs.h"

namespace foveal::image {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;

  bool is_in(std::string_view file) const { return file.size() > offset && file.substr(offset).starts_with(bytes); }
};

struct Format {
  Signature signature;
  Image (*decode)(std::span<const std::byte>);
};

constexpr std::array<Format, 8> kFormats = {{{{0, "\xff\xd8\xff"}, decode_jpeg},
                                             {{0, "\x89PNG"}, decode_png},
                                             {{8, "WEBP"}, decode_webp},
                                             {{0, "BM"}, decode_bmp},
                                             {{0, "II*\0"sv}, decode_tiff},
                                             {{0, "MM\0*"sv}, decode_tiff},
                                             {{0, "II+\0"sv}, decode_tiff},  // BigTIFF
                                             {{0, "MM\0+"sv}, decode_tiff}}};

/// Says what else goes by the name of an image.
[[noreturn]] void refuse(std::string_view file) {
  constexpr std::array<std::pair<Signature, std::string_view>, 8> kOtherFormats = {{{{0, "GIF8"}, "GIF"},
                                                                                    {{4, "ftyphei"}, "HEIC"},
                                                                                    {{4, "ftypmif1"}, "HEIC"},
                                                                                    {{4, "ftypavi"}, "AVIF"},
                                                                                    {{4, "jP  "}, "JPEG 2000"},
                                                                                    {{4, "JXL "}, "JPEG XL"},
                                                                                    {{0, "\xff\x0a"}, "JPEG XL"},
                                                                                    {{128, "DICM"}, "DICOM"}}};
  if (file.empty()) fail(ErrorKind::source, "the file is empty");
  for (const auto& [signature, format] : kOtherFormats) {
    if (signature.is_in(file))
      fail(ErrorKind::source, "{} images are not supported; convert it to JPEG or PNG", format);
  }
  if (const bool is_mp4 = Signature{4, "ftyp"}.is_in(file); is_mp4 || file.starts_with("\x1a\x45\xdf\xa3")) {
    fail(ErrorKind::source, "it is a video, which only a command or a pipeline reads, under a name that ends in .{}",
         is_mp4 ? "mp4" : "mkv");
  }
  if (file.starts_with("version https://git-lfs")) {
    fail(ErrorKind::source, "it is a Git LFS pointer, not the image; fetch that with git lfs pull");
  }
  if (file.substr(0, 64).find("<!") != std::string_view::npos || file.starts_with("<html")) {
    fail(ErrorKind::source, "it is a web page, not an image; download the image itself");
  }
  fail(ErrorKind::source, "not a JPEG, PNG, WebP, BMP or TIFF image");
}

}  // namespace

void Image::check_size(int64_t width, int64_t height) {
  if (width < 1 || height < 1 || width > kMaxPixels / height) {
    fail(ErrorKind::source, "{}x{} pixels is outside the limit of 1 to {} pixels; scale it down or cut it into tiles",
         width, height, kMaxPixels);
  }
}

Image::Image(int64_t width, int64_t height) : width_(static_cast<int>(width)), height_(static_cast<int>(height)) {
  check_size(width, height);
  // Left unset, the pages of a picture whose data never comes are never touched.
  pixels_ = std::make_unique_for_overwrite<uint8_t[]>(static_cast<size_t>(width * height * 3));
}

Image decode(std::span<const std::byte> bytes, std::string_view name) {
  try {
    for (const Format& format : kFormats) {
      if (format.signature.is_in(text_of(bytes))) return format.decode(bytes);
    }
    refuse(text_of(bytes));
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", name, error.what());
  }
}

Image load(const std::filesystem::path& path) {
  return decode(bytes_of(read_file(path, ErrorKind::source, size_t{1} << 30)), to_utf8(path));
}

std::string lower_extension(const std::filesystem::path& path) {
  std::string extension = to_utf8(path.extension());
  for (char& letter : extension) {
    // Not std::tolower, which follows the locale.
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return extension;
}

bool has_image_extension(const std::filesystem::path& path) {
  constexpr std::array kReadOnly = {".jfif"sv, ".webp"sv, ".bmp"sv, ".tif"sv, ".tiff"sv};
  return can_save(path) || std::ranges::count(kReadOnly, lower_extension(path)) > 0;
}

bool can_save(const std::filesystem::path& path) {
  const std::string extension = lower_extension(path);
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

void save(const Image& image, const std::filesystem::path& path) {
  if (!can_save(path)) {
    fail(ErrorKind::usage, "cannot write {}: the name must end in .jpg, .jpeg or .png", to_utf8(path));
  }
  std::string encoded;
  try {
    encoded = lower_extension(path) == ".png" ? encode_png(image) : encode_jpeg(image);
  } catch (const Error& error) {
    fail(error.kind(), "cannot write {}: {}", to_utf8(path), error.what());
  }
  replace_file(path, bytes_of(encoded));
}

}  // namespace foveal::image
