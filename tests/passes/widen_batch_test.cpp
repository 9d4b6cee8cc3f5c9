#include "ir/evaluate.h"
#include "passes/net.h"
#include "support/compare.h"
#include "support/errors.h"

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
      EXPECT_EQ(mismatch(part(together[i], image, batch), alone[i]), std::nullopt) << to_string(net.graph);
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

TEST(WidenBatch, NamesTheNodeThatPreventsIt) {
  const auto refused = [](const std::function<ValueId(Net&, ValueId)>& layer) {
    Net net;
    const ValueId x = net.input({1, 1});
    net.build.begin_node({"culprit", "Op"});
    net.output(layer(net, x));
    return fails(ErrorKind::model, "Op 'culprit'", [&] { passes::widen_batch(net.graph, 2); });
  };
  EXPECT_TRUE(refused([](Net& net, ValueId x) { return net.build.concat({x, x}, 0); }));
  EXPECT_TRUE(refused([](Net& net, ValueId x) { return net.build.reshape(x, {}); }));
}

}  // namespace
}  // namespace foveal::test
