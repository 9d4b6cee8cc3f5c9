#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

namespace foveal::ir {

/// What a backend accepts and what its work costs. The passes know a backend only through this.
struct Target {
  /// Whether tensors that feed convolutions are stored in FP16.
  bool half_storage = false;
  /// Whether a Conv may round what it multiplies, though tensors are stored in FP32.
  bool rounds_products = false;
  /// Whether Conv takes any strides for its input and output. If not, and for Pool always, the channel stride of
  /// both is 1 (or there is one channel), though pixels may be further apart than their channels need.
  bool conv_takes_any_strides = false;
  /// Whether a Conv can carry this epilogue; `at` is its output's index. Null accepts all. A load in an epilogue
  /// may have any strides.
  std::function<bool(const Graph& graph, const Expr& epilogue, const Index& at)> accepts_epilogue;
  /// Whether one step can compute a Conv and the pointwise one that follows it. Null accepts none.
  std::function<bool(const Conv& first, const Conv& second)> can_join;
  /// With fewer pixels they stay apart, since a joined step cannot share out its filters. So does a shortcut's layer,
  /// which then runs beside the others.
  int64_t join_from_pixels = 0;
  /// Pointwise layers may become one Conv where their channels come in multiples of this. 0 keeps them apart.
  int64_t merged_filters = 0;
  /// The fixed cost of a step, in scalar operations: how much repeated arithmetic one step fewer is worth.
  int64_t step_cost = 0;
  /// Reductions over at most this many elements are written out as Maps.
  int64_t unroll_limit = 0;
  /// Reductions along rows of at most this many elements join the Maps around them in a RowMap.
  int64_t row_limit = 0;
  /// Products with a softmax between them become an Attention where keys and values have at most this depth.
  int64_t attention_limit = 0;
  /// A reduction with fewer results than this, and many terms, is split into two steps.
  int64_t split_below = 0;
  /// Whether a select skips the branch that it does not take, so that a Concat of Maps is best made one Map.
  bool lazy_select = false;
  /// Whether independent steps run side by side. If not, they run in order and share more memory.
  bool parallel_steps = false;
  /// In a channels-last buffer, pixels of more than four channels are a multiple of this many elements apart, so
  /// that a kernel can move them in whole vectors.
  int64_t pixel_alignment = 1;
};

enum class Space : uint8_t { arena, constant, input, output };

/// A block of memory that values lie in.
struct Buffer {
  Space space = Space::arena;
  /// For a constant its ValueId; for an input or an output its place in the graph's list.
  int source = -1;
  int64_t bytes = 0;
  int64_t arena_offset = 0;  ///< a multiple of kArenaAlignment
};

constexpr int64_t kArenaAlignment = 256;

/// Element i of a value lies `offset` + dot(i, strides) elements into its buffer. No stride is negative.
struct Placement {
  int buffer = -1;
  int64_t offset = 0;
  Strides strides;
  int feeder = -1;  ///< for a value that is handed on, and so has no buffer: the op that computes it
};

/// An op that does work. Concats and views have none, and a Conv that hands its result on is part of its reader's.
struct Step {
  int op = -1;
  std::vector<int> after;  ///< the steps that must end first, without those that others imply
};

using OpList = std::vector<std::reference_wrapper<const Op>>;

/// A graph with everything decided that does not depend on kernels. A step never writes what it reads.
struct Plan {
  Graph graph;
  std::vector<Step> steps;            ///< in an order that can run
  std::vector<Placement> placements;  ///< by ValueId; unset for values that nothing uses
  std::vector<Buffer> buffers;
  int64_t arena_bytes = 0;

  const Op& op(const Step& step) const { return graph.ops[static_cast<size_t>(step.op)]; }
  const Placement& placement(ValueId id) const { return placements[static_cast<size_t>(id)]; }
  const Buffer& buffer(ValueId id) const { return buffers[static_cast<size_t>(placement(id).buffer)]; }
  /// The Conv that hands its result on to this op, or null.
  const Op* feeder(const Op& op) const;
  /// The step's op, after its feeder if it has one.
  OpList ops_of(const Step& step) const;
  /// Those of all steps.
  OpList working_ops() const;
  /// Those of all the step's ops, sorted.
  std::vector<int> origins_of(const Step& step) const;
  /// The stored values that an op and its feeder read, and then those that it writes.
  std::vector<ValueId> tensors_of(const Op& op) const;
  /// Where a load node reads, in elements from its value's first.
  Expr address(const Expr& load) const;
  /// The elements from a value's first to its last. An address that may leave [0, this) needs a guard.
  int64_t reach(ValueId id) const;
};

}  // namespace foveal::ir
