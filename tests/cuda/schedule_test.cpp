#include "backend/cuda/schedule.h"

#include <gtest/gtest.h>

#include <set>

#include "support/random.h"

namespace foveal::test {
namespace {

using namespace backend::cuda;

ir::Plan random_steps(Random& random) {
  ir::Plan plan;
  for (int step = 0; step < 40; ++step) {
    std::set<int> after;
    for (int64_t i = step == 0 ? 0 : random.integer(0, 2); i > 0; --i) {
      after.insert(static_cast<int>(random.integer(std::max(step - 6, 0), step - 1)));
    }
    plan.steps.push_back({step, {after.begin(), after.end()}});
  }
  return plan;
}

/// What a step can rely on, by the rules of programmatic dependent launch.
struct Knowledge {
  std::set<int> before_work;  ///< the steps that have ended when it first touches a tensor
  std::set<int> at_trigger;   ///< and when it lets the next one start
  std::set<int> at_end;       ///< and, with itself, when it has ended
};

TEST(Schedule, NoStepWorksBeforeWhatItNeedsHasEnded) {
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    const ir::Plan plan = random_steps(random);
    for (const Schedule& schedule : schedule_candidates(true)) {
      SCOPED_TRACE(to_string(schedule));
      std::vector<Knowledge> known(plan.steps.size());
      const std::vector<Link> links = link_steps(plan, schedule);
      ASSERT_EQ(links.size(), plan.steps.size());
      for (const Link& link : links) {
        std::set<int> at_start;
        Knowledge& own = known[link.step];
        for (const int earlier : link.after) {
          const Knowledge& other = known[static_cast<size_t>(earlier)];
          at_start.insert(other.at_trigger.begin(), other.at_trigger.end());
          own.at_end.insert(other.at_end.begin(), other.at_end.end());
        }
        own.before_work = link.overlaps ? at_start : own.at_end;
        own.at_trigger = link.trigger == kernels::Trigger::at_entry ? at_start : own.before_work;
        own.at_end.insert(static_cast<int>(link.step));
        EXPECT_TRUE(!link.overlaps || schedule.launches_early != 0);
        for (const int needed : plan.steps[link.step].after) EXPECT_TRUE(own.before_work.contains(needed));
      }
    }
  }
}

TEST(Schedule, CardsBeforeHopperLaunchNothingEarly) {
  const std::vector<Schedule> schedules = schedule_candidates(false);
  ASSERT_FALSE(schedules.empty());
  for (const Schedule& schedule : schedules) EXPECT_EQ(schedule.launches_early, 0) << to_string(schedule);
}

}  // namespace
}  // namespace foveal::test
