#pragma once

#include <string>
#include <vector>

#include "backend/cuda/kernels/launch.h"

namespace foveal::backend::cuda {

/// How the steps are joined into a CUDA graph. Which is fastest depends on the model, so it is timed.
struct Schedule {
  enum class Form : int {
    chain,     ///< one after another
    branches,  ///< the plan's own dependencies
  };

  Form form = Form::branches;
  /// Programmatic dependent launch: a kernel starts, and fetches its weights, while the one before still runs.
  bool launches_early = false;
  kernels::Trigger trigger = kernels::Trigger::after_wait;
};

/// The schedules worth timing, the likeliest first.
std::vector<Schedule> schedule_candidates(bool has_dependent_launch);
std::string to_string(const Schedule& schedule);

}  // namespace foveal::backend::cuda
