// NVRTC's part: the host compiler makes a shared library of the kernel, whose path stands in for the cubin.
#include <nvrtc.h>

#include <cstring>
#include <fstream>
#include <iterator>

#include "base/files.h"
#include "base/system.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): the header names it
  std::string source;
  std::string library;
  std::string log;
};

namespace {

nvrtcResult size_of(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult copy_of(const std::string& text, char* to) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

template <class T>
nvrtcResult give(T* to, T value) {
  *to = value;
  return NVRTC_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 13;
  return give(minor, 0);
}
const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "an error of the simulator"; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
nvrtcResult nvrtcGetSupportedArchs(int* architectures) { return give(architectures, 90); }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int /*count*/,
                               const char* const* /*headers*/, const char* const* /*names*/) {
  return give(program, new _nvrtcProgram{source});
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::string stem = foveal::environment("FOVEAL_SIMULATOR_DIR").value_or(".") + "/kernel-XXXXXX";
  if (mkdtemp(stem.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  stem += "/kernel";
  std::ofstream(stem + ".cpp")
      << program->source
      << "#pragma GCC visibility push(default)\n"
         "extern \"C\" const auto entry = foveal::simulator::entry_of<foveal_step>(foveal_step);\n";
  // A misaligned vector traps, as it would on a GPU. Each library keeps its own copy of the templates' statics.
  // The C library's math.h is read in a fraction of the time that libstdc++'s takes.
  std::string command = fmt::format(
      "'{0}' -std=c++17 -O1 -march=native -w -pipe -fno-strict-aliasing -D_GLIBCXX_INCLUDE_NEXT_C_HEADERS "
      "-fsanitize=alignment "
      "-fsanitize-undefined-trap-on-error -fPIC -shared -fvisibility=hidden "
      "-I'{1}/tests/simulator/include' -I'{1}/tests' -I'{1}/src' '{2}.cpp' -o '{2}.so' '{3}/libcuda.so.1' 2>'{2}.log'",
      SIMULATOR_COMPILER, SIMULATOR_PROJECT, stem, foveal::to_utf8(foveal::own_folder()));
  for (const std::string_view option : std::span(options, static_cast<size_t>(count))) {
    if (option.starts_with("-D")) command += fmt::format(" {}", option);
  }
  const int status = std::system(command.c_str());
  std::ifstream log(stem + ".log");
  program->log.assign(std::istreambuf_iterator<char>(log), {});
  program->library = stem + ".so";
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) { return size_of(program->log, size); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return copy_of(program->log, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) { return size_of(program->library, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) { return copy_of(program->library, cubin); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram /*program*/, size_t* /*size*/) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetPTX(nvrtcProgram /*program*/, char* /*ptx*/) { return NVRTC_ERROR_INVALID_PROGRAM; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
