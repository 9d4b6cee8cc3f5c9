#include "backend/cuda/schedule.h"

#include <algorithm>

namespace foveal::backend::cuda {
namespace {

using Form = Schedule::Form;
using kernels::Trigger;

/// Steps of one depth do not depend on each other.
std::vector<int> depths_of(const ir::Plan& plan, bool late) {
  std::vector<int> depths(plan.steps.size());
  for (size_t i = 0; i < depths.size(); ++i) {
    const size_t step = late ? depths.size() - 1 - i : i;
    for (const int earlier : plan.steps[step].after) {
      int& before = depths[static_cast<size_t>(earlier)];
      if (late) {
        before = std::min(before, depths[step] - 1);
      } else {
        depths[step] = std::max(depths[step], before + 1);
      }
    }
  }
  return depths;
}

}  // namespace

std::vector<Link> link_steps(const ir::Plan& plan, const Schedule& schedule) {
  std::vector<Link> links;
  for (size_t step = 0; step < plan.steps.size(); ++step)
    links.push_back({step, plan.steps[step].after, schedule.trigger});
  if (schedule.form == Form::branches || schedule.form == Form::branches_joined_late) return links;

  const bool in_waves = schedule.form != Form::chain;
  const std::vector<int> depths = depths_of(plan, schedule.form == Form::late_waves);
  if (in_waves) std::ranges::stable_sort(links, {}, [&](const Link& link) { return depths[link.step]; });
  for (size_t i = 1; i < links.size(); ++i) {
    Link& before = links[i - 1];
    links[i].after = {static_cast<int>(before.step)};
    if (!in_waves || depths[links[i].step] != depths[before.step]) continue;
    links[i].overlaps = true;
    before.trigger = Trigger::after_wait;  // no sooner, since this one relies on that wait
  }
  return links;
}

std::vector<Schedule> schedule_candidates(bool has_dependent_launch) {
  std::vector<Schedule> schedules;
  for (const Form form : {Form::branches, Form::waves, Form::late_waves, Form::chain, Form::branches_joined_late}) {
    for (const Trigger trigger : {Trigger::after_wait, Trigger::after_work, Trigger::at_entry, Trigger::at_exit}) {
      if (has_dependent_launch) schedules.push_back({form, 1, trigger});
    }
  }
  schedules.push_back({Form::branches});
  schedules.push_back({Form::chain});
  return schedules;
}

std::string to_string(const Schedule& schedule) {
  constexpr std::array kForms = {"chain", "branches", "waves", "late waves", "branches joined late"};
  constexpr std::array kTriggers = {"at entry", "after the wait", "after the work", "at exit"};
  const std::string form = kForms.at(static_cast<size_t>(schedule.form));
  return schedule.launches_early == 0 ? form
                                      : form + ", next launch " + kTriggers.at(static_cast<size_t>(schedule.trigger));
}

}  // namespace foveal::backend::cuda
