#include "ir/evaluate.h"
#include "passes/net.h"
#include "support/compare.h"

namespace foveal::test {
namespace {

using namespace ir;

/// The `image`-th of `batch` equal parts along the first axis.
Tensor part(const Tensor& whole, int64_t image, int64_t batch) {
  Shape shape = whole.shape();
  shape[0] /= batch;
  Tensor tensor(whole.dtype(), shape);
  std::memcpy(tensor.data(), whole.data() + static_cast<size_t>(image) * tensor.byte_size(), tensor.byte_size());
  return tensor;
}

void expect_separate_runs(Net& net, int64_t batch) {
  const Graph narrow = net.graph;
  passes::widen_batch(net.graph, batch);
  verify(net.graph);
  net.inputs = {net.random.reals(net.graph[net.graph.inputs[0].value].shape, -1, 1)};
  const std::vector<Tensor> together = evaluate(net.graph, net.inputs);
  for (int64_t image = 0; image < batch; ++image) {
    const std::vector<Tensor> alone = evaluate(narrow, {part(net.inputs[0], image, batch)});
    for (size_t i = 0; i < alone.size(); ++i) {
      const Tensor expected = alone[i].shape().empty() ? alone[i].reshaped({1}) : alone[i];
      EXPECT_EQ(mismatch(part(together[i], image, batch), expected), std::nullopt) << to_string(net.graph);
    }
  }
  EXPECT_TRUE(computes(net.plan(gpu_like()), gpu_like(), net));
}

TEST(WidenBatch, RandomNetworksGiveWhatSeparateRunsDo) {
  for (uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Net net(seed);
    add_random_layers(net, 1, 8);
    expect_separate_runs(net, 3);
  }
}

TEST(WidenBatch, ImagesStayApartWhereTheModelUsesTheFirstAxis) {
  Net net;
  const ValueId rows = net.build.reshape(net.input({1, 4, 3, 2}), {6, 4});
  net.output(net.softmax(net.build.transpose(rows, {1, 0}), 0));
  net.output(net.build.constant(net.random.reals({2, 5}, -1, 1)));
  expect_separate_runs(net, 2);
}

TEST(WidenBatch, JoinsAlongTheFirstAxisStayWithinAnImage) {
  Net net;
  const ValueId rows = net.build.reshape(net.input({1, 4, 3, 2}), {6, 4});
  const ValueId token = net.build.constant(net.random.reals({1, 4}, -1, 1));
  net.output(net.softmax(net.build.concat({token, rows, net.build.slice(rows, 0, 1, 2)}, 0), 0));
  expect_separate_runs(net, 3);
}

TEST(WidenBatch, EachImageHasItsOwnScalars) {
  Net net;
  const ValueId x = net.input({1, 3, 5});
  const ValueId peak = net.build.reduce(Reducer::max, DType::f32, {}, {3, 5}, [&](const Index&, const Index& at) {
    return net.build.load(x, {integer(0), at[0], at[1]});
  });
  net.output(peak);
  net.output(net.build.map(DType::f32, {1, 3, 5},
                           [&](const Index& at) { return net.build.load(x, at) - net.build.load(peak, {}); }));
  expect_separate_runs(net, 3);
}

}  // namespace
}  // namespace foveal::test
