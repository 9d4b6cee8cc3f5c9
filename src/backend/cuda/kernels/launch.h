// The arguments that every kernel takes. Compiled by the host compiler and by NVRTC.
#pragma once

#include "ir/portable/resample.h"

namespace foveal::kernels {

/// When a kernel lets the next one start, under programmatic dependent launch. The next one then fetches its weights
/// and waits, so an early start hides its launch but takes shared memory and registers from this one.
enum class Trigger : int { at_entry, after_wait, after_work };

/// What a step leaves in its status word. A step that goes well writes nothing.
enum class Fault : unsigned { none, half_overflow, not_a_number, score_not_finite, box_not_finite };

/// Blocks spread their end times over this many words of a trace, so that they do not queue at one.
constexpr int kTraceWords = 8;

struct Launch {
  const void* weights;
  void* scratch;
  Fault* status;
  unsigned long long* trace;  ///< null, or where the step records when it ended, in nanoseconds
  Trigger trigger;
  int backwards;                ///< whether it begins at its tensors' ends
  unsigned long long* entered;  ///< null, or where it records when it started
};

/// Of shared memory, for each buffer of a convolution's weights.
constexpr int kBarrierBytes = 16;

/// A launch's arguments have 4 KB, so a larger batch of frames takes several launches.
constexpr int kFramesPerLaunch = 32;

struct Frames {
  int first_image;
  portable::FittedFrame frames[kFramesPerLaunch];
};

static_assert(sizeof(Frames) <= 4096 - 128, "the other arguments need room too");

struct PixelCopy {
  portable::FittedFrame frame;
  unsigned char* to;
  int pixel_bytes;
  int blue_first;
};

constexpr int kPixelCopyThreads = 256;

constexpr int kMostFilteredClasses = 24576;

struct Thresholds {
  float score;
  float iou;
  int max_detections;
  int filters_classes;
  unsigned wanted[kMostFilteredClasses / 32];  ///< a bit for each class
};

/// Nms sorts this many candidates in shared memory, and more in its scratch memory.
constexpr int kSharedCandidates = 4096;
constexpr int kNmsThreads = 1024;

}  // namespace foveal::kernels
