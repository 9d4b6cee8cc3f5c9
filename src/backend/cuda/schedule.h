#pragma once

#include "backend/cuda/kernels/launch.h"
#include "ir/plan.h"

namespace foveal::backend::cuda {

/// How the steps are joined into a CUDA graph. Which is fastest depends on the model, so it is timed.
struct Schedule {
  enum class Form : int {
    chain,                 ///< one after another
    branches,              ///< the plan's own dependencies
    waves,                 ///< a chain in which the steps at one depth overlap; needs dependent launch
    late_waves,            ///< the same, with each step as late as it can be
    branches_joined_late,  ///< branches in which only a step's latest predecessor launches it early
  };

  Form form = Form::branches;
  /// Programmatic dependent launch: a kernel starts, and fetches its weights, while the one before still runs.
  int launches_early = 0;
  kernels::Trigger trigger = kernels::Trigger::after_wait;
};

/// A step's place in the CUDA graph.
struct Link {
  size_t step;
  std::vector<int> after;  ///< steps
  kernels::Trigger trigger;
  bool overlaps = false;  ///< see kernels::Launch
};

/// A link for each step, each after those that it names.
std::vector<Link> link_steps(const ir::Plan& plan, const Schedule& schedule);
/// The schedules worth timing, the likeliest first.
std::vector<Schedule> schedule_candidates(bool has_dependent_launch);
std::string to_string(const Schedule& schedule);

}  // namespace foveal::backend::cuda
