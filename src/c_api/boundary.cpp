#include "c_api/boundary.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <string>

#include "base/per_thread.h"

namespace foveal::c_api {
namespace {

struct LastMessage;
thread_local const char* last_error = "";

foveal_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::model: return FOVEAL_ERROR_MODEL;
    case ErrorKind::source: return FOVEAL_ERROR_SOURCE;
    case ErrorKind::usage: return FOVEAL_ERROR_USAGE;
    case ErrorKind::device: return FOVEAL_ERROR_DEVICE;
    case ErrorKind::memory: return FOVEAL_ERROR_MEMORY;
    case ErrorKind::numeric: return FOVEAL_ERROR_NUMERIC;
    case ErrorKind::internal: break;
  }
  return FOVEAL_ERROR_INTERNAL;
}

foveal_status record(foveal_status status, const char* message) noexcept {
  try {
    last_error = per_thread<std::string, LastMessage>().assign(message).c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  }
  return status;
}

}  // namespace

foveal_status take_exception() noexcept {
  pause_during_exit();  // the exit is the likely cause, and an error that nobody catches would turn it into a crash
  try {
    throw;
  } catch (const Error& error) {
    return record(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return record(FOVEAL_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(FOVEAL_ERROR_INTERNAL, error.what());
  } catch (...) {
    return record(FOVEAL_ERROR_INTERNAL, "an exception of unknown type");
  }
}

void refuse_newer(const char* name) {
  fail(ErrorKind::usage, "{} sets a field that foveal " FOVEAL_VERSION " does not know; upgrade the library", name);
}

size_t checked_size(const void* given, size_t least, size_t known, const char* name) {
  constexpr size_t kPlausible = 4096;
  size_t size = 0;
  std::memcpy(&size, given, sizeof(size));
  if (size < least || size > kPlausible || size % alignof(size_t) != 0) {
    fail(ErrorKind::usage, "{} has a struct_size of {}; start from its _INIT macro", name, size);
  }
  const auto tail = std::span(static_cast<const char*>(given), size).subspan(std::min(size, known));
  if (std::ranges::any_of(tail, [](char byte) { return byte != 0; })) refuse_newer(name);
  return std::min(size, known);
}

}  // namespace foveal::c_api

const char* foveal_last_error() { return foveal::c_api::last_error; }
const char* foveal_version() { return FOVEAL_VERSION; }
