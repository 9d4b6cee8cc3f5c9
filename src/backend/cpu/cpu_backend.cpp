#include "backend/cpu/cpu_backend.h"

#include "backend/cpu/conv/epilogue.h"
#include "backend/cpu/peaks.h"
#include "backend/cpu/program.h"
#include "base/system.h"

namespace foveal::backend::cpu {
namespace {

constexpr int kMostThreads = 1024;

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Machine& machine) : machine_(machine) {}

  std::string device() const override { return "cpu"; }
  std::string description() const override {
    return fmt::format("{}, {} thread{}", machine_.routines->title, machine_.threads, machine_.threads == 1 ? "" : "s");
  }
  Precision precision() const override { return machine_.bf16 ? Precision::bf16 : Precision::fp32; }

  ir::Target target() const override {
    return {.rounds_products = machine_.bf16,
            .accepts_epilogue = [](const ir::Graph& /*graph*/, const ir::Expr& epilogue,
                                   const ir::Index& /*at*/) { return match_epilogue(epilogue).has_value(); },
            .step_cost = 4096,
            .unroll_limit = 4,
            .row_limit = 8192,
            .attention_limit = 1024,
            .split_below = int64_t{4} * kMaxLanes * (machine_.threads - 1)};
  }

  std::unique_ptr<Program> compile(ir::Plan plan) const override { return make_program(std::move(plan), machine_); }
  Peaks peaks() const override { return measure_peaks(machine_); }
  Footprint footprint() const override {
    const int64_t weights = machine_.weight_bytes.bytes();
    return {.device = weights + machine_.working_bytes.bytes(), .weights = weights};
  }

  std::shared_ptr<void> allocate(size_t bytes, Memory memory) const override {
    if (memory == Memory::device) fail(ErrorKind::usage, "the CPU has no device memory; ask for host memory");
    const Counting counting(machine_.working_bytes);
    return allocate_zeroed(static_cast<int64_t>(bytes));
  }

  void copy(void* to, const void* from, size_t bytes) const override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

 private:
  Machine machine_;
};

const Routines* routines_named(const std::string& name) {
  std::string names;
  for (const Routines* routines : supported_routines()) {
    if (name.empty() || name == routines->name) return routines;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", routines->name);
  }
  fail(ErrorKind::usage, "'{}' is not an instruction set that this CPU can run; choose from {}", name, names);
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Routines* routines : supported_routines()) names.emplace_back(routines->name);
  return names;
}

bool has_bf16() { return supported_routines().front()->bf16.usable(); }

std::unique_ptr<Backend> open(const Settings& settings) {
  const Routines* routines = routines_named(settings.instructions);
  const bool bf16 = settings.precision == Precision::bf16;
  if (settings.precision == Precision::fp16) {
    fail(ErrorKind::usage, "the CPU does not compute in fp16; ask for fp32{} or auto, or use a GPU",
         routines->bf16.usable() ? ", bf16" : "");
  }
  if (bf16 && !routines->bf16.usable()) {
    fail(ErrorKind::usage, "bf16 needs AVX512-BF16, which {} lacks here; ask for fp32 or auto", routines->title);
  }
  if (settings.threads < 0 || settings.threads > kMostThreads) {
    fail(ErrorKind::usage, "cannot run on {} threads; ask for 1 to {}, or 0 for all usable cores", settings.threads,
         kMostThreads);
  }
  return std::make_unique<CpuBackend>(
      Machine{routines, settings.threads > 0 ? settings.threads : usable_cores(), bf16});
}

}  // namespace foveal::backend::cpu
