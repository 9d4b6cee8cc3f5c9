#pragma once

#include <gtest/gtest.h>

#include "ir/builder.h"
#include "passes/pipeline.h"
#include "support/random.h"
#include "support/rows.h"

namespace foveal::test {

/// Steps run in order, on channels-last tensors, and cost little.
ir::Target cpu_like();
/// Steps run side by side, on any strides, and cost much.
ir::Target gpu_like(bool half_storage = false);

/// A small network with seeded weights and inputs, written in the ops that import gives.
struct Net {
  using ValueId = ir::ValueId;

  explicit Net(uint64_t seed = 1) : random(seed) {}
  Net(const Net&) = delete;
  Net& operator=(const Net&) = delete;

  ValueId input(const Shape& shape);
  void output(ValueId id) { build.output("y", id); }
  /// With the padding that keeps the size at stride 1.
  ValueId conv(ValueId x, int64_t channels, int64_t size = 3, int64_t stride = 1);
  ValueId max_pool(ValueId x);
  ValueId batch_norm(ValueId x);
  ValueId unary(ir::Fn fn, ValueId x);
  ValueId binary(ir::Fn fn, ValueId a, ValueId b) { return combined(build, fn, a, b); }
  ValueId silu(ValueId x) { return binary(ir::Fn::mul, x, unary(ir::Fn::sigmoid, x)); }
  /// Leaves the axis with an extent of 1.
  ValueId reduce(ir::Reducer reducer, ValueId x, int axis) {
    return reduced(build, reducer, x, static_cast<size_t>(axis));
  }
  ValueId softmax(ValueId x, int axis) { return test::softmax(build, x, static_cast<size_t>(axis)); }
  ValueId upsample(ValueId x);

  ir::Plan plan(const ir::Target& target) const { return passes::make_plan(graph, target); }

  Random random;
  ir::Graph graph;
  ir::Builder build{graph};
  std::vector<Tensor> inputs;
};

/// Adds an input, `layers` random layers that branch and meet, and outputs.
void add_random_layers(Net& net, int64_t batch, int layers);

/// Whether the plan's graph gives what the network does, and its steps, run on its own buffers, give that too.
testing::AssertionResult computes(const ir::Plan& plan, const ir::Target& target, const Net& net);

}  // namespace foveal::test
