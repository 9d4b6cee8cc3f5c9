#pragma once

#include <condition_variable>
#include <list>

#include "vision/pipeline/meter.h"

namespace foveal::vision::pipeline {

/// A decoded frame, whose result still lacks its detections.
struct Input {
  Result result;
  FrameView view;  ///< of the result's picture
  Clock::time_point arrived;
};

enum class Stage : uint8_t { decoding, waiting, running, done };

/// A place in a source's order of events. While it is `decoding` or `running`, one thread has the use of it.
struct Slot {
  SourceId source = 0;
  Stage stage = Stage::decoding;
  Event event;
  FrameView view;
  Clock::time_point arrived;
  Clock::time_point since;  ///< in this stage
  bool is_frame = true;     ///< or else a notice or the like, which is never dropped
  int load = 0;             ///< its part of kFullLoad
};

/// A file is read no further while its slots' loads would add up to more.
constexpr int kFullLoad = 1 << 20;

/// All that one source has on its way, oldest first. The exchange's lock guards it.
struct Channel {
  /// The oldest frame in a stage, or null.
  Slot* first(Stage stage);
  /// Drops the oldest frames in a stage until `kept` are left, and returns how many went.
  int keep_newest(Stage stage, int kept);
  /// Where a live source's oldest frame has been in a stage since before `limit`, drops all there but the newest.
  int catch_up(Stage stage, Clock::time_point limit);
  bool has_event() const { return !slots.empty() && slots.front().stage == Stage::done; }

  std::list<Slot> slots;
  SourceStatus status;
  Meter meter;
  int load = 0;
  int wanted_load = 0;  ///< of the slot that the source's reader sleeps for, or 0
  std::condition_variable room;
  bool in_line_for_lanes = false;
  bool in_line_for_output = false;
};

}  // namespace foveal::vision::pipeline
