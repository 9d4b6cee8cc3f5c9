#include "vision/pipeline/channel.h"

#include <algorithm>

namespace foveal::vision::pipeline {
namespace {

auto frame_in(Stage stage) {
  return [stage](const Slot& slot) { return slot.is_frame && slot.stage == stage; };
}

}  // namespace

Slot* Channel::first(Stage stage) {
  const auto slot = std::find_if(slots.begin(), slots.end(), frame_in(stage));
  return slot == slots.end() ? nullptr : &*slot;
}

int Channel::keep_newest(Stage stage, int kept) {
  const int excess = std::max(static_cast<int>(std::count_if(slots.begin(), slots.end(), frame_in(stage))) - kept, 0);
  for (int i = 0; i < excess; ++i) slots.erase(std::find_if(slots.begin(), slots.end(), frame_in(stage)));
  status.dropped += excess;
  return excess;
}

int Channel::catch_up(Stage stage, Clock::time_point limit) {
  const Slot* oldest = status.live ? first(stage) : nullptr;
  return oldest != nullptr && oldest->since < limit ? keep_newest(stage, 1) : 0;
}

}  // namespace foveal::vision::pipeline
