#include <algorithm>

#include "backend/cuda/kernel.h"

namespace foveal::backend::cuda {
namespace {

constexpr int kFirstWithMma = 75;

struct Generation {
  int architecture;
  int shared_kilobytes;  ///< for one block
  int threads;           ///< on one multiprocessor
};

/// From the table of compute capabilities in CUDA's programming guide.
constexpr std::array<Generation, 6> kGenerations = {
    {{61, 48, 2048}, {75, 64, 1024}, {80, 163, 2048}, {86, 99, 1536}, {89, 99, 1536}, {90, 227, 2048}}};

/// The smaller Turing chips run mma.sync slowly on their FP16 units, and only their names tell.
bool has_tensor_cores(const Machine& machine) {
  const auto is_named = [&](const char* model) { return machine.name.find(model) != std::string::npos; };
  constexpr std::array kWithout = {"GTX 16", "MX4", "MX5", " T400", " T5", " T600", " T1000", " T1200", " T2000"};
  if (machine.architecture != kFirstWithMma) return machine.architecture > kFirstWithMma;
  return std::ranges::none_of(kWithout, is_named);
}

void restrict_to(Machine& machine, const std::string& instructions) {
  std::string known;
  for (const Generation& older : kGenerations) {
    if (older.architecture > machine.architecture) break;
    const std::string name = fmt::format("sm_{}", older.architecture);
    known += (known.empty() ? "" : ", ") + name;
    if (name != instructions) continue;
    machine.architecture = older.architecture;
    machine.shared_per_block = std::min(machine.shared_per_block, older.shared_kilobytes * 1024);
    machine.shared_per_multiprocessor = std::min(machine.shared_per_multiprocessor, machine.shared_per_block + 1024);
    machine.threads_per_multiprocessor = std::min(machine.threads_per_multiprocessor, older.threads);
    return;
  }
  fail(ErrorKind::usage, "the {} cannot be held to the instructions '{}': choose among {}", machine.name, instructions,
       known);
}

}  // namespace

Machine machine_for(const gpu::Properties& card, const Settings& settings) {
  Machine machine{card};
  if (!settings.instructions.empty()) restrict_to(machine, settings.instructions);
  if (settings.precision == Precision::bf16) fail(ErrorKind::usage, "the GPU has no bf16 mode: choose fp16 or fp32");
  if (settings.precision == Precision::fp16 && machine.architecture < kFirstWithMma) {
    fail(ErrorKind::usage, "fp16 needs the tensor cores of sm_75 or later, and this is sm_{}: choose fp32",
         machine.architecture);
  }
  machine.uses_tensor_cores = settings.precision == Precision::fp16 ||
                              (settings.precision == Precision::automatic && has_tensor_cores(machine));
  machine.has_warp_groups = card.architecture == 90 && machine.architecture == 90;
  return machine;
}

ir::Target target_for(const Machine& machine) {
  return {.half_storage = machine.uses_tensor_cores,
          .conv_takes_any_strides = true,
          .can_join = [machine](const auto& first, const auto& second) { return can_join(first, second, machine); },
          .join_from_pixels = machine.multiprocessors * int64_t{128},
          .merged_filters = 8,
          .step_cost = 20'000'000,  // what a large GPU computes in the two microseconds that a step takes at least
          .unroll_limit = 16,
          .row_limit = 8192,
          .attention_limit = machine.uses_tensor_cores ? 128 : 0,
          .split_below = machine.multiprocessors * int64_t{32},
          .lazy_select = true,
          .parallel_steps = true,
          .pixel_alignment = 8};
}

}  // namespace foveal::backend::cuda
