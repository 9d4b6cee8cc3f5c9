#include "backend/cuda/schedule.h"

namespace foveal::backend::cuda {

using Form = Schedule::Form;
using kernels::Trigger;

std::vector<Schedule> schedule_candidates(bool has_dependent_launch) {
  std::vector<Schedule> schedules;
  for (const Form form : {Form::branches, Form::chain}) {
    for (const Trigger trigger : {Trigger::after_wait, Trigger::at_entry, Trigger::after_work}) {
      if (has_dependent_launch) schedules.push_back({form, true, trigger});
    }
    schedules.push_back({form});
  }
  return schedules;
}

std::string to_string(const Schedule& schedule) {
  std::string form = schedule.form == Form::chain ? "chain" : "branches";
  if (!schedule.launches_early) return form;
  if (schedule.trigger == Trigger::at_entry) return form + ", next launch at entry";
  return form +
         (schedule.trigger == Trigger::after_wait ? ", next launch after the wait" : ", next launch after the work");
}

}  // namespace foveal::backend::cuda
