// What an executor promises about memory, queues, threads and transfers.
#include <future>

#include "backend/frames.h"
#include "backend/harness.h"
#include "backend/layers.h"
#include "ir/evaluate.h"

namespace foveal::test {
namespace {

/// Two branches side by side. Its first and last steps, convolutions and a map, touch the caller's memory.
void small_network(Cases& cases) {
  Layers layers(cases, "network");
  const ValueId input = cases.input({1, 8, 12, 16});
  const ValueId left = layers.conv(input, 16, square(3), Activation::silu);
  const ValueId right = layers.conv(input, 16, square(1), Activation::relu);
  layers.expect(layers.conv(cases.build.concat({left, right}, 1), 8, square(3)));
  cases.expect(cases.combine(Fn::mul, input, input), kExact);
}

std::vector<Tensor> other_inputs(Cases& cases) { return {cases.random.reals(cases.inputs[0].shape(), -1.7F, 1.7F)}; }

/// From a frame to detections, in whole numbers that FP16 holds exactly.
void small_detector(Cases& cases) {
  constexpr int64_t kSide = 16;
  constexpr int64_t kClasses = 8;
  ir::Builder& build = cases.build;
  cases.begin("detector");
  const ValueId image = build.input("image", DType::f32, {1, 3, 4 * kSide, 4 * kSide});
  const Tensor weights = cases.random.integers(DType::f32, {kClasses, 3, 1, 1}, -2, 2);
  const ValueId head =
      build.reshape(build.conv(image, weights, std::nullopt, square(1, 4)), {1, kClasses, kSide * kSide});
  const auto [classes, scores] = build.arg_max({1, kSide * kSide}, kClasses, [&](const Index& at, const Index& j) {
    return build.load(head, {at[0], j[0], at[1]}) * ir::real(0x1p-11F);
  });
  const ValueId boxes = build.constant(cases.random.integers(DType::f32, {1, kSide * kSide, 4}, 0, 20));
  const ValueId corners = build.map(DType::f32, build.shape(boxes), [&](const Index& at) {
    return build.load(boxes, at) + ir::apply(Fn::to_real, {floor_div(at[2], 2) * 30});
  });
  const ValueId back_maps = build.feed_from_frames(image, {});
  cases.expect(build.nms({corners, scores, classes, back_maps, kClasses}, 300), kExact);
}

/// Several threads copy so much, and its end falls within one of their parts.
TEST_P(Backend, HeavyLargeTensorsInPageableMemoryArriveWhole) {
  check([](Cases& cases) {
    cases.begin("a square");
    const ValueId input = cases.input({3, 701'003});
    cases.expect(cases.combine(Fn::mul, input, input), kExact);
  });
}

TEST_P(Backend, RebindsToAnyMemoryBetweenCalls) {
  Cases cases(1);
  small_network(cases);
  Compiled compiled(*backend_, cases);
  // A shift of one element is a view into a larger array of the caller's.
  for (const size_t shift : {0U, 1U}) {
    for (const Memory from : memories()) {
      for (const Memory to : memories()) {
        SCOPED_TRACE(fmt::format("memory {} to {}, shift {}", static_cast<int>(from), static_cast<int>(to), shift));
        compiled.check(other_inputs(cases), {}, {from, to, shift});
      }
    }
  }
}

TEST_P(Backend, QueuedCallsKeepTheirOwnTensors) {
  Cases cases(1);
  small_network(cases);
  Compiled compiled(*backend_, cases);
  for (const Memory from : memories()) {
    std::vector<std::vector<Tensor>> inputs;
    std::vector<Bindings> queued;
    for (int i = 0; i < 6; ++i) {
      inputs.push_back(other_inputs(cases));
      queued.emplace_back(*backend_, cases.graph, inputs.back(), Bindings::Placement{from, memories().back()});
    }
    for (const Bindings& bindings : queued) compiled.executor().enqueue(bindings.call());
    compiled.executor().wait();
    for (size_t i = 0; i < queued.size(); ++i) {
      compiled.compare(queued[i].outputs(), ir::evaluate(cases.graph, inputs[i]));
    }
  }
}

TEST_P(Backend, SpinningTimedAndOnTheDefaultStream) {
  backend_ = open(GetParam(), {.tune = false, .waiting = backend::Waiting::spin});
  Cases cases(1);
  small_network(cases);
  Compiled compiled(*backend_, cases);
  const std::vector<Tensor> expected = ir::evaluate(cases.graph, cases.inputs);

  const Bindings timed(*backend_, cases.graph, cases.inputs, {memories().back()});
  EXPECT_EQ(compiled.executor().timed(timed.call()).value_or(0) > 0, GetParam().gpu);
  compiled.compare(timed.outputs(), expected);
  const std::vector<double> times = compiled.executor().time_steps(timed.call());
  EXPECT_TRUE(times.empty() || times.size() == compiled.program().plan().steps.size());

  const Bindings streamed(*backend_, cases.graph, cases.inputs, {memories().back()});
  backend::Call call = streamed.call();
  if (GetParam().gpu) call.stream = nullptr;
  compiled.executor().enqueue(call);
  compiled.executor().wait();
  compiled.compare(streamed.outputs(), expected);
}

TEST_P(Backend, HeavyExecutorsOnSeveralThreads) {
  Cases cases(1);
  small_network(cases);
  const Compiled compiled(*backend_, cases);
  const auto work = [&](const std::vector<Tensor>& inputs) {
    const std::vector<Tensor> expected = ir::evaluate(cases.graph, inputs);
    const auto executor = compiled.program().make_executor();
    for (int call = 0; call < 20; ++call) {
      const Bindings bindings(*backend_, cases.graph, inputs, {});
      executor->enqueue(bindings.call());
      executor->wait();
      compiled.compare(bindings.outputs(), expected);
    }
  };
  std::vector<std::future<void>> threads(16);
  for (auto& thread : threads) thread = std::async(std::launch::async, work, other_inputs(cases));
  for (auto& thread : threads) thread.get();
}

TEST_P(Backend, ProgramOutlivesItsBackend) {
  Cases cases(1);
  small_network(cases);
  auto first = open(GetParam());
  Compiled compiled(*first, cases);
  first.reset();
  const Bindings bindings(*backend_, cases.graph, cases.inputs, {});
  compiled.executor().enqueue(bindings.call());
  compiled.executor().wait();
  EXPECT_EQ(mismatch(bindings.outputs()[1], ir::evaluate(cases.graph, cases.inputs)[1]), std::nullopt);
}

TEST_P(Backend, OnlyPixelsGoUpAndOnlyDetectionsComeDown) {
  Cases cases(1);
  small_detector(cases);
  Compiled compiled(*backend_, cases);
  for (const Memory memory : memories()) {
    const Frames frames(*backend_, cases.random, {{320, 200}}, memory);
    const backend::Transfers before = compiled.executor().transfers();
    const std::vector<Tensor> found = compiled.run({}, {frames.placed(), {.score_threshold = 0.1F}});
    const backend::Transfers after = compiled.executor().transfers();
    compiled.compare(found, ir::evaluate(cases.graph, {}, {frames.on_host(), {.score_threshold = 0.1F}}));
    EXPECT_GT(found[0].real_at(0), 0) << "the case finds nothing";

    const int64_t uploads = GetParam().gpu && memory != Memory::device ? 1 : 0;
    EXPECT_EQ(after.uploads - before.uploads, uploads);
    EXPECT_EQ(after.uploaded_bytes - before.uploaded_bytes, uploads * (memory == Memory::host ? 64 : 320) * 40 * 3)
        << "only the rows that are read go up, and from pageable memory only those columns";
    EXPECT_EQ(after.downloads - before.downloads, GetParam().gpu ? 1 : 0);
    // The status word comes down with them, in an aligned place of its own.
    EXPECT_LE(after.downloaded_bytes - before.downloaded_bytes,
              round_up(static_cast<int64_t>(found[0].byte_size()), ir::kArenaAlignment) + ir::kArenaAlignment);
  }
}

}  // namespace
}  // namespace foveal::test
