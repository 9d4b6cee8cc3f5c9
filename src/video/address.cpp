#include "video/address.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/files.h"

namespace foveal::video {
namespace {

using std::string_view;
constexpr size_t kNone = string_view::npos;

constexpr std::array<string_view, 4> kSchemes = {"rtsp", "rtsps", "http", "https"};
constexpr std::array<string_view, 28> kExtensions = {".264",  ".265",  ".3gp",  ".asf", ".avi",   ".flv",  ".h264",
                                                     ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv",
                                                     ".mov",  ".mp4",  ".mpeg", ".mpg", ".mts",   ".ts",   ".webm",
                                                     ".wmv",  ".y4m",  ".dav",  ".lrv", ".mxf",   ".ogv",  ".vob"};
/// Some cameras take their password in the path or the query, after a name that ends in one of these.
constexpr std::array<string_view, 9> kSecretNames = {
    "password=", "passwd=", "pass=", "pas=", "pwd=", "token=", "secret=", "key=", "auth="};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool is_unreserved(char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~'; }

std::string lower(string_view text) {
  std::string result(text);
  for (char& c : result) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  return result;
}

std::string percent_encoded(string_view text) {
  std::string result;
  for (const char c : text) result += is_unreserved(c) ? std::string(1, c) : fmt::format("%{:02X}", uint8_t(c));
  return result;
}

/// Text with a % that begins no escape was not encoded, and stays as it is.
std::string percent_decoded(string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<uint8_t>(text[i]);
    if (byte == '%') {
      const char* digits = text.data() + i + 1;
      if (i + 2 >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        return std::string(text);
      i += 2;
    }
    result += static_cast<char>(byte);
  }
  return result;
}

/// Where what follows a URL's scheme begins, also if its punctuation is mistyped. Nothing for a path.
std::optional<size_t> after_scheme(string_view source) {
  const size_t end = source.find_first_of(":/");
  if (end == kNone) return std::nullopt;
  const string_view rest = source.substr(end);
  const bool known = std::ranges::count(kSchemes, lower(source.substr(0, end))) > 0;
  if (!rest.starts_with("://") && !(known && (rest.starts_with(':') || rest.starts_with("//")))) return std::nullopt;
  return std::min(source.find_first_not_of(":/", end), source.size());
}

/// The host's name, if `text` begins with one and an optional port.
std::optional<string_view> host_of(string_view text) {
  text = text.substr(0, text.find_first_of("/?"));
  const bool is_ipv6 = text.starts_with('[');
  const string_view host = text.substr(0, is_ipv6 ? text.find(']') + 1 : text.find(':'));
  if (host.empty() || !(is_ipv6 || std::ranges::all_of(host, is_unreserved))) return std::nullopt;
  const string_view port = text.substr(host.size());
  if (port.empty()) return host;
  uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.data() + 1, port.data() + port.size(), number);
  if (port[0] != ':' || error != std::errc() || end != port.data() + port.size()) return std::nullopt;
  return host;
}

/// The @ before the host. A password as it is typed may hold any of @:/?#, so that is the last one, unless the
/// standard's reading gives what is plainly a host.
size_t end_of_credentials(string_view text) {
  const size_t standard = text.substr(0, text.find_first_of("/?#")).rfind('@');
  const auto host = host_of(text.substr(standard + 1));
  const bool plain = host && (host->find_first_of(".[") != kNone || *host == "localhost");
  return plain ? standard : text.rfind('@');
}

/// All of the text after the scheme that might be a password, on any reading.
string_view doubtful_part(string_view text) {
  const size_t colon = text.find(':');
  const size_t at = end_of_credentials(text);
  if (colon == kNone) return {};
  if (at != kNone && colon < at) return text.substr(colon + 1, text.rfind('@') - colon - 1);
  const auto host = host_of(text.substr(at + 1));
  if (!host) return text.substr(colon + 1);
  // In john.doe:1234/secret@host, what looks like a host and a port is a user and the start of a password.
  const size_t last = text.rfind('@');
  const bool may_be_user = !host->starts_with('[') && *host != "localhost" && std::ranges::any_of(*host, is_letter);
  if (!may_be_user || last == kNone || last < colon) return {};
  const string_view other_host = text.substr(last + 1, text.find_first_of("/?", last) - last - 1);
  return has_video_extension(other_host) ? string_view() : text.substr(colon + 1, last - colon - 1);
}

std::vector<string_view> named_secrets(string_view text) {
  std::vector<string_view> values;
  const std::string lowered = lower(text);
  for (size_t at = text.find('='); at != kNone; at = text.find('=', at + 1)) {
    const string_view before = string_view(lowered).substr(0, at + 1);
    if (std::ranges::none_of(kSecretNames, [&](string_view name) { return before.ends_with(name); })) continue;
    values.push_back(text.substr(at + 1, text.find('&', at) - at - 1));
    at += values.back().size();
  }
  return values;
}

/// `part` lies in the text of which `copy` is a copy, and nothing before it has been replaced.
void hide(string_view part, string_view text, std::string& copy) {
  if (!part.empty()) copy.replace(static_cast<size_t>(part.data() - text.data()), part.size(), "***");
}

}  // namespace

bool is_camera(string_view source) { return source.starts_with("/dev/video") || source.starts_with("/dev/v4l/"); }

Address Address::parse(string_view source) {
  const auto start = after_scheme(source);
  if (!start) return {is_camera(source) ? Kind::camera : Kind::file, std::string(source)};

  const std::string scheme = lower(source.substr(0, source.find_first_of(":/")));
  if (std::ranges::count(kSchemes, scheme) == 0 || source.substr(scheme.size(), *start - scheme.size()) != "://") {
    fail(ErrorKind::source, "{}: a URL must begin with rtsp://, rtsps://, http:// or https://", display_name(source));
  }
  const string_view text = source.substr(*start);
  const size_t at = end_of_credentials(text);
  const string_view place = text.substr(at + 1);
  if (!host_of(place) || std::ranges::any_of(place, [](char c) { return static_cast<uint8_t>(c) <= ' '; })) {
    fail(ErrorKind::source, "{}: the URL is malformed. Write it as {}://USER:PASSWORD@HOST:PORT/PATH, without spaces",
         display_name(source), scheme);
  }

  Address address{scheme.starts_with("rtsp") ? Kind::rtsp : Kind::http, scheme + "://"};
  std::vector<string_view> secrets = named_secrets(place);
  secrets.push_back(doubtful_part(text));
  if (at != kNone) {
    const string_view credentials = text.substr(0, at);
    const string_view user = credentials.substr(0, credentials.find(':'));
    const string_view password = credentials.substr(std::min(user.size() + 1, at));
    address.location +=
        fmt::format("{}:{}@", percent_encoded(percent_decoded(user)), percent_encoded(percent_decoded(password)));
    secrets.push_back(password);
  }
  address.location += place;
  for (const string_view secret : secrets) {
    if (secret.empty()) continue;
    const std::string plain = percent_decoded(secret);
    address.secrets.insert(address.secrets.end(), {std::string(secret), plain, percent_encoded(plain)});
  }
  // One may be part of another.
  std::ranges::sort(address.secrets, std::greater{}, &std::string::size);
  return address;
}

std::string display_name(string_view source) {
  const auto start = after_scheme(source);
  std::string name(source);
  if (!start) {
    // A URL without its scheme is taken for a file that is not there.
    const size_t colon = source.find(':');
    const size_t at = source.rfind('@');
    std::error_code ignored;
    if (colon > 1 && colon < source.find_first_of("/\\") && at != kNone && colon < at &&
        !std::filesystem::exists(path_from_utf8(source), ignored)) {
      hide(source.substr(colon + 1, at - colon - 1), source, name);
    }
    return name;
  }
  hide(doubtful_part(source.substr(*start)), source, name);
  const std::string partly_hidden = name;
  const std::vector<string_view> values = named_secrets(partly_hidden);
  for (auto value = values.rbegin(); value != values.rend(); ++value) hide(*value, partly_hidden, name);
  return name;
}

bool is_video(string_view source) { return after_scheme(source) || is_camera(source) || has_video_extension(source); }

bool has_video_extension(string_view source) {
  const std::string name = lower(source);
  return std::ranges::any_of(kExtensions, [&](string_view extension) { return name.ends_with(extension); });
}

}  // namespace foveal::video
