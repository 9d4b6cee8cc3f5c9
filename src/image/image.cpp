#include "image/image.h"

#include <array>

#include "base/files.h"
#include "image/codecs.h"

namespace foveal::image {
namespace {

std::string lower_extension(const std::filesystem::path& path) {
  std::string extension = to_utf8(path.extension());
  for (char& letter : extension) {
    // Not std::tolower, which follows the locale.
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return extension;
}

[[noreturn]] void refuse(std::string_view contents) {
  struct Signature {
    size_t offset;
    std::string_view bytes;
    std::string_view format;
  };
  constexpr std::array<Signature, 7> kOthers = {{{0, "GIF8", "GIF"},
                                                 {8, "WEBP", "WebP"},
                                                 {0, "BM", "BMP"},
                                                 {0, {"II*\0", 4}, "TIFF"},
                                                 {0, {"MM\0*", 4}, "TIFF"},
                                                 {4, "ftyphei", "HEIC"},
                                                 {4, "ftypavi", "AVIF"}}};
  if (contents.empty()) fail(ErrorKind::source, "the file is empty");
  for (const auto& [offset, bytes, format] : kOthers) {
    if (contents.size() > offset && contents.substr(offset).starts_with(bytes)) {
      fail(ErrorKind::source, "{} images are not supported; convert it to JPEG or PNG", format);
    }
  }
  fail(ErrorKind::source, "not a JPEG or PNG image");
}

}  // namespace

Image::Image(int64_t width, int64_t height) : width_(static_cast<int>(width)), height_(static_cast<int>(height)) {
  if (width < 1 || height < 1 || width > kMaxPixels / height) {
    fail(ErrorKind::source, "{}x{} pixels is outside the limit of 1 to {} pixels; scale it down or cut it into tiles",
         width, height, kMaxPixels);
  }
  // Left unset, the pages of a picture whose data never comes are never touched.
  pixels_ = std::make_unique_for_overwrite<uint8_t[]>(static_cast<size_t>(width * height * 3));
}

Image decode(std::span<const std::byte> bytes, std::string_view name) {
  try {
    if (text_of(bytes).starts_with("\xff\xd8\xff")) return decode_jpeg(bytes);
    if (text_of(bytes).starts_with("\x89PNG")) return decode_png(bytes);
    refuse(text_of(bytes));
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", name, error.what());
  }
}

Image load(const std::filesystem::path& path) {
  return decode(bytes_of(read_file(path, ErrorKind::source, size_t{1} << 30)), to_utf8(path));
}

bool has_image_extension(const std::filesystem::path& path) {
  const std::string extension = lower_extension(path);
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

void save(const Image& image, const std::filesystem::path& path) {
  if (!has_image_extension(path)) {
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
