// Hardware makes a picture of almost anything and reports nothing. So it gets only files that are plainly in order,
// and whatever is unusual goes to libjpeg, which knows every form and notices missing data.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "image/gpu_jpeg.h"
#include "image/jpeg_tail.h"
#include "image/orientation.h"

namespace foveal::image {
namespace {

using Bytes = std::span<const uint8_t>;
/// Empty where all is well.
using Obstacle = std::string_view;

constexpr Obstacle kDamaged = "damaged";
constexpr Obstacle kTruncated = "truncated";
constexpr Obstacle kUnusualCoding = "unusual coding";
constexpr Obstacle kUnusualColours = "neither YCbCr nor grey";

/// Below this libjpeg takes microseconds, and stops interpolating the chroma.
constexpr int kShortestSide = 48;
constexpr int kLongestSide = 16384;

enum Marker : uint8_t {
  kBaselineFrame = 0xc0,
  kProgressiveFrame = 0xc2,
  kHuffmanTables = 0xc4,
  kFirstRestart = 0xd0,
  kStartOfImage = 0xd8,
  kEndOfImage = 0xd9,
  kStartOfScan = 0xda,
  kQuantisers = 0xdb,
  kRestartInterval = 0xdd,
  kFirstApplication = 0xe0,
  kExif = 0xe1,
  kAdobe = 0xee,
  kLastApplication = 0xef,
  kComment = 0xfe,
};

int word_at(Bytes bytes, size_t at) { return bytes[at] << 8 | bytes[at + 1]; }

bool starts_with(Bytes bytes, std::string_view text) {
  return bytes.size() > text.size() && std::memcmp(bytes.data(), text.data(), text.size()) == 0;
}

/// What the segments up to the first scan declare.
struct Header {
  int width = 0;
  int height = 0;
  Bytes components;  ///< three bytes each: a name, the sampling factors and a quantiser
  std::array<bool, 4> has_quantiser = {};
  std::array<std::array<Bytes, 2>, 2> huffman;  ///< DC and AC
  std::vector<BlockTables> unit;                ///< for each block of a minimum coded unit
  int restart_interval = 0;
  std::optional<int> orientation;
  bool adobe_says_rgb = false;

  size_t channels() const { return components.size() / 3; }

  /// In the scan.
  int64_t units() const {
    const int unit_width = 8 * (components[1] >> 4);
    const int unit_height = 8 * (components[1] & 15);
    return int64_t{(width + unit_width - 1) / unit_width} * ((height + unit_height - 1) / unit_height);
  }

  Obstacle read_frame(Bytes body) {
    if (!components.empty() || body.size() < 9 || body.size() != 6 + size_t{body[5]} * 3 || body[0] != 8)
      return kDamaged;
    height = word_at(body, 1);
    width = word_at(body, 3);
    components = body.subspan(6);
    if (channels() != 1 && channels() != 3) return kUnusualColours;
    for (size_t i = 0; i < channels(); ++i) {
      // Other names than 1, 2, 3 or 0, 1, 2 may mean RGB.
      if (components[0] > 1 || components[i * 3] != components[0] + i) return kUnusualColours;
      const uint8_t sampling = components[i * 3 + 1];
      const bool halves_chroma = i == 0 && channels() == 3 && (sampling == 0x21 || sampling == 0x22);
      if (sampling != 0x11 && !halves_chroma) return "unusual subsampling";
    }
    if (std::min(width, height) < kShortestSide) return "too small";
    return std::max(width, height) > kLongestSide ? "too large" : "";
  }

  Obstacle read_quantisers(Bytes body) {
    for (; !body.empty(); body = body.subspan(65)) {
      if (body[0] >= has_quantiser.size()) return kUnusualCoding;  // 16 bits
      if (body.size() < 65) return kDamaged;
      has_quantiser[body[0]] = true;
    }
    return {};
  }

  Obstacle read_huffman_tables(Bytes body) {
    while (!body.empty()) {
      if (body.size() < 17) return kDamaged;
      if ((body[0] & ~0x11) != 0) return kUnusualCoding;
      const bool ac = body[0] >= 0x10;
      const Bytes counts = body.subspan(1, 16);
      const size_t symbols = std::accumulate(counts.begin(), counts.end(), size_t{0});
      int unused_codes = 1;
      for (const uint8_t count : counts) {
        unused_codes = unused_codes * 2 - count;
        if (unused_codes <= 0) return kDamaged;
      }
      if (symbols == 0 || body.size() < 17 + symbols) return kDamaged;
      const auto too_wide = [&](uint8_t symbol) { return ac ? (symbol & 15) > 10 : symbol > 11; };
      if (symbols > (ac ? 162 : 12) || std::ranges::any_of(body.subspan(17, symbols), too_wide)) return kUnusualCoding;
      huffman[ac ? 1 : 0][body[0] & 1] = body.subspan(1, 16 + symbols);
      body = body.subspan(17 + symbols);
    }
    return {};
  }

  Obstacle read_scan(Bytes body) {
    if (components.empty() || body.empty() || body.size() != 4 + size_t{body[0]} * 2) return kDamaged;
    if (body[0] != channels()) return "more than one scan";
    if (adobe_says_rgb && channels() == 3) return kUnusualColours;
    for (size_t i = 0; i < channels(); ++i) {
      const uint8_t tables = body[2 + i * 2];
      const uint8_t quantiser = components[i * 3 + 2];
      if (body[1 + i * 2] != components[i * 3] || (tables & ~0x11) != 0) return kUnusualCoding;
      if (quantiser >= has_quantiser.size() || !has_quantiser[quantiser]) return kDamaged;
      const BlockTables block = {huffman[0][tables >> 4], huffman[1][tables & 1]};
      if (block.dc.empty() || block.ac.empty()) return kUnusualCoding;  // motion JPEG leaves the standard ones out
      const size_t sampling = components[i * 3 + 1];
      unit.insert(unit.end(), (sampling >> 4) * (sampling & 15), block);
    }
    constexpr std::array<uint8_t, 3> kAllCoefficients = {0, 63, 0};
    return std::ranges::equal(body.last(3), kAllCoefficients) ? "" : kUnusualCoding;
  }

  Obstacle read(uint8_t marker, Bytes body) {
    switch (marker) {
      case kBaselineFrame: return read_frame(body);
      case kProgressiveFrame: return "progressive";
      case kQuantisers: return read_quantisers(body);
      case kHuffmanTables: return read_huffman_tables(body);
      case kStartOfScan: return read_scan(body);
      case kRestartInterval:
        if (body.size() != 2) return kDamaged;
        restart_interval = word_at(body, 0);
        return {};
      case kExif:
        if (!orientation && starts_with(body, {"Exif\0\0", 6})) orientation = exif_orientation(body.subspan(6));
        return {};
      case kAdobe: adobe_says_rgb |= starts_with(body, "Adobe") && body.size() >= 12 && body[11] != 1; return {};
      case kComment: return {};
      default: return marker >= kFirstApplication && marker <= kLastApplication ? "" : kUnusualCoding;
    }
  }
};

/// A failed disk or download leaves sectors of zeros. So does a flat area under fitted tables, which libjpeg then
/// decodes.
bool has_blank_sector(Bytes scan) {
  static constexpr std::array<uint8_t, 256> kZeros = {};
  for (; scan.size() >= kZeros.size(); scan = scan.subspan(kZeros.size())) {
    if (scan[0] == 0 && std::memcmp(scan.data(), kZeros.data(), kZeros.size()) == 0) return true;
  }
  return false;
}

/// Follows the markers of the scan that starts at `at`, and leaves `at` behind the end of the image.
/// Bytes that have been overwritten soon form a marker that does not belong.
Obstacle follow_scan(Bytes file, size_t& at, const Header& header) {
  const size_t start = at;
  size_t last_interval = at;
  int64_t restarts = 0;
  for (;;) {
    const auto* found = static_cast<const uint8_t*>(std::memchr(file.data() + at, 0xff, file.size() - at));
    if (found == nullptr || found == &file.back()) return kTruncated;
    at = static_cast<size_t>(found - file.data()) + 2;
    if (found[1] == 0) continue;
    if (found[1] == kEndOfImage) break;
    if (found[1] != kFirstRestart + restarts++ % 8) return kDamaged;
    last_interval = at;
  }
  if (restarts != (header.restart_interval == 0 ? 0 : (header.units() - 1) / header.restart_interval)) return kDamaged;
  // A block takes two bits at the very least.
  if (static_cast<int64_t>(at - start) * 4 < header.units() * std::ssize(header.unit)) return kTruncated;
  const bool whole = !has_blank_sector(file.subspan(start, at - start)) &&
                     ends_with_whole_unit(file.subspan(last_interval, at - 2 - last_interval), header.unit,
                                          header.units() - restarts * header.restart_interval);
  return whole ? "" : "perhaps damaged";
}

Obstacle follow(Bytes file, size_t& at, Header& header) {
  if (file.size() < 3 || word_at(file, 0) != (0xff00 | kStartOfImage)) return "not a JPEG";
  at = 2;
  for (uint8_t marker = 0; marker != kStartOfScan;) {
    if (file.size() - at < 4) return kTruncated;
    marker = file[at + 1];
    const auto length = static_cast<size_t>(word_at(file, at + 2));
    if (file[at] != 0xff || length < 2) return kDamaged;
    if (file.size() - at - 2 < length) return kTruncated;
    if (const Obstacle obstacle = header.read(marker, file.subspan(at + 4, length - 2)); !obstacle.empty())
      return obstacle;
    at += 2 + length;
  }
  return follow_scan(file, at, header);
}

}  // namespace

JpegSurvey survey_jpeg(std::span<const std::byte> file) {
  Header header;
  size_t end = 0;
  const Obstacle obstacle = follow({reinterpret_cast<const uint8_t*>(file.data()), file.size()}, end, header);
  if (!obstacle.empty()) return {.bytes = file, .obstacle = obstacle};
  const Turn turn = turn_of(header.orientation.value_or(1));
  if (turn.transpose) std::swap(header.width, header.height);
  return {.width = header.width, .height = header.height, .turn = turn, .bytes = file.first(end)};
}

}  // namespace foveal::image
