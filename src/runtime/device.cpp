#include "runtime/device.h"

#include <charconv>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"

namespace foveal::runtime {
namespace {

std::optional<int> cuda_ordinal(std::string_view device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (device == "cuda") return 0;
  if (!device.starts_with(kPrefix)) return std::nullopt;
  int ordinal = 0;
  const char* last = device.data() + device.size();
  const auto [end, error] = std::from_chars(device.data() + kPrefix.size(), last, ordinal);
  return error == std::errc() && end == last && ordinal >= 0 ? std::optional(ordinal) : std::nullopt;
}

}  // namespace

std::unique_ptr<backend::Backend> open_device(std::string_view device, const backend::Settings& settings) {
  if (device == "cpu") return backend::cpu::open(settings);
  if (const auto ordinal = cuda_ordinal(device)) return backend::cuda::open(*ordinal, settings);
  if (device != "auto") fail(ErrorKind::usage, "there is no device '{}'; choose auto, cpu, cuda or cuda:N", device);

  const auto absence = backend::cuda::absence();
  if (!absence) return backend::cuda::open(0, settings);
  if (settings.progress) settings.progress({fmt::format("running on the CPU: {}", *absence)});
  return backend::cpu::open(settings);
}

std::optional<int> gpu_of(std::string_view device) {
  return device == "auto" && !backend::cuda::absence() ? 0 : cuda_ordinal(device);
}

void start_device(std::string_view device) {
  if (const auto ordinal = gpu_of(device)) backend::cuda::create_context(*ordinal);
}

}  // namespace foveal::runtime
