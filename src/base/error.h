#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace foveal {

/// Whose fault an error is. The fronts turn this into exit statuses, status codes and exception types.
enum class ErrorKind {
  model,     ///< the model file is damaged or uses something unsupported
  source,    ///< an image or other input cannot be read, or a result cannot be written
  usage,     ///< a wrong call: options, names, shapes, types
  device,    ///< the device is absent or unusable
  memory,    ///< the host has too little
  numeric,   ///< a call overflowed FP16 or produced NaN
  internal,  ///< a bug in foveal
};

/// The only exception that foveal throws on purpose. Its message gives the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

/// Checks one of foveal's own invariants, in every build type.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) fail(ErrorKind::internal, "internal error: {}", invariant);
}

}  // namespace foveal
