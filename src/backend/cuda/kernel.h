// From a step to a kernel. Everything here is a pure function of the plan and a description of the card.
#pragma once

#include <array>
#include <cstring>
#include <functional>

#include "backend/backend.h"
#include "gpu/device.h"

namespace foveal::backend::cuda {

/// The card as kernels see it: of an older architecture than its own where the settings ask for that.
struct Machine : gpu::Properties {
  bool uses_tensor_cores = false;  ///< and with them FP16
  bool has_warp_groups = false;    ///< wgmma, which neither earlier nor later cards than Hopper have
};

/// Throws a usage error for settings that the card cannot follow.
Machine machine_for(const gpu::Properties& card, const Settings& settings);

/// The name of every kernel's entry point.
constexpr const char* kEntryPoint = "foveal_step";

/// One way to run a step.
struct Kernel {
  std::string name;    ///< for people
  std::string source;  ///< instantiates a template of kernels/
  int64_t blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
  int launches = 1;
  std::vector<ir::ValueId> tensors;  ///< in the order of the kernel's arguments
  size_t scratch_bytes = 0;
  size_t weight_bytes = 0;
  /// Writes the weights as this kernel reads them, into zeroed memory. Null where there are none.
  std::function<void(std::byte*)> pack;
};

/// A recipe's own struct of ints, in a form that can be cached.
struct Choice {
  std::array<int, 16> numbers{};

  template <class T>
  static Choice of(const T& fields) {
    static_assert(std::has_unique_object_representations_v<T> && sizeof(T) <= sizeof(numbers));
    Choice choice;
    std::memcpy(choice.numbers.data(), &fields, sizeof(T));
    return choice;
  }
  template <class T>
  T as() const {
    T fields;
    std::memcpy(static_cast<void*>(&fields), numbers.data(), sizeof(T));
    return fields;
  }
};

/// The ways to run a step. It refers to the plan.
struct Recipe {
  /// Never empty, and the cost model's favourite first.
  std::function<std::vector<Choice>()> candidates;
  std::function<Kernel(const Choice&)> build;
  /// For a step that multiplies matrices: which units do that and why, for people.
  std::string_view tier;
  bool on_tensor_cores = false;
};

Recipe recipe_for(const ir::Plan& plan, const ir::Op& op, const Machine& machine);
/// All that an op's kernel depends on, and no weights: ops with the same text share a choice.
std::string problem_of(const ir::Plan& plan, const ir::Op& op);
/// Whether conv_mma can compute the pointwise `second` in the kernel of `first`, and gains by it.
bool can_join(const ir::Conv& first, const ir::Conv& second, const Machine& machine);
/// What the passes need to know.
ir::Target target_for(const Machine& machine);

}  // namespace foveal::backend::cuda
