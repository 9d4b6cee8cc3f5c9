#pragma once

#include "ir/builder.h"

namespace foveal::vision {

/// A row of the plan's output, which is [N, top, 2].
struct RankRow {
  float class_id;
  float score;
};

/// Makes the best `top` classes of each image, or all if there are fewer, the graph's only output. Scores become
/// probabilities unless the graph has made them so. Returns the number of classes.
int64_t add_ranking(ir::Builder& builder, int64_t top);

}  // namespace foveal::vision
