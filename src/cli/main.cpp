#include <new>

#include "cli/commands.h"

namespace foveal::cli {
namespace {

enum ExitStatus : uint8_t { kDone = 0, kFailed = 1, kWrongCall = 2, kNoDevice = 3 };

ExitStatus dispatch(Arguments arguments, Console& console) {
  arguments.detector.load.settings.progress = [&](const backend::Progress& progress) { console.progress(progress); };
  switch (arguments.command) {
    case Command::detect: return detect(arguments, console) ? kDone : kFailed;
    case Command::bench: bench(arguments, console); break;
    case Command::run: run(arguments, console); break;
    case Command::cache_list: list_cache(arguments, console); break;
    case Command::cache_clear: clear_cache(arguments, console); break;
  }
  return kDone;
}

ExitStatus execute(int count, const char* const* words) {
  Console console;
  try {
    auto arguments = parse_arguments(count, words);
    return arguments ? dispatch(std::move(*arguments), console) : kDone;
  } catch (const Error& error) {
    console.error(error.what());
    if (error.kind() == ErrorKind::usage) return kWrongCall;
    if (error.kind() == ErrorKind::device) return kNoDevice;
  } catch (const std::bad_alloc&) {
    console.error("out of memory; try a smaller batch or input shape");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return kFailed;
}

}  // namespace
}  // namespace foveal::cli

int main(int count, char** words) { return foveal::cli::execute(count, words); }
