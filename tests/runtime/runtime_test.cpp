#include <atomic>
#include <thread>

#include "backend/cuda/cuda_backend.h"
#include "import/writer/expect.h"
#include "import/writer/model_writer.h"
#include "runtime/context.h"
#include "runtime/device.h"

namespace foveal::test {
namespace {

using importer::kDynamic;
using runtime::Context;
using runtime::Model;

/// y = x * x.
importer::ModelFile squaring(const Shape& shape) {
  return ModelWriter().input("x", shape).output("y").node("Mul", {"x", "x"}, {"y"}).file();
}

Tensor call(Context& context, Tensor input) {
  context.bind("x", input.view());
  Tensor output(DType::f32, context.outputs().front().shape);
  context.bind("y", output.view());
  context.run();
  return output;
}

/// Options for the CPU that keep the notices.
runtime::LoadOptions noting(Names& notices, importer::Shapes shapes = {}) {
  const auto keep = [&](const backend::Progress& progress) {
    if (progress.total == 0) notices.push_back(progress.message);
  };
  return {.device = "cpu", .settings = {.progress = keep}, .shapes = std::move(shapes)};
}

TEST(Device, UnknownNamesAreRefused) {
  for (const char* name : {"", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999"}) {
    EXPECT_TRUE(fails(ErrorKind::usage, {"auto, cpu, cuda"}, [&] { runtime::open_device(name, {}); })) << name;
  }
}

TEST(Device, OnlyAutoTakesTheCpuAndItSaysSo) {
  EXPECT_TRUE(fails(ErrorKind::device, {}, [] { runtime::open_device("cuda:999", {}); }));
  const auto absence = backend::cuda::absence();
  if (!absence) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_TRUE(fails(ErrorKind::device, {}, [] { runtime::open_device("cuda", {}); }));
  Names notices;
  EXPECT_EQ(runtime::open_device("auto", noting(notices).settings)->device(), "cpu");
  EXPECT_EQ(notices, Names{"running on the CPU: " + *absence});
}

TEST(Model, ABatchComesFromADynamicExtentOrFromWidening) {
  for (const int64_t declared : {kDynamic, int64_t{1}, int64_t{3}}) {
    Context context(Model(squaring({declared, 2}), {.device = "cpu", .batch = 3}));
    EXPECT_EQ(context.model().inputs().front().shape, (Shape{3, 2}));
    EXPECT_TRUE(agrees(call(context, counting({3, 2})), reals({3, 2}, {0, 1, 4, 9, 16, 25})));
  }
  EXPECT_TRUE(fails(ErrorKind::usage, {"2x2", "batch of 3"}, [] {
    Model(squaring({2, 2}), {.device = "cpu", .batch = 3});
  }));
  EXPECT_TRUE(fails(ErrorKind::usage, {"out of range"}, [] { Model(squaring({1}), {.device = "cpu", .batch = -1}); }));
}

TEST(Model, ANewShapeCompilesOnceAndSaysSo) {
  Names notices;
  const Model model(squaring({1, kDynamic}), noting(notices, {{"x", {1, 2}}}));
  EXPECT_EQ(model.prepare({{"x", {1, 4}}}).front().shape, (Shape{1, 4}));
  Context context(model);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(agrees(call(context, counting({1, 2})), reals({1, 2}, {0, 1})));
    EXPECT_TRUE(agrees(call(context, counting({1, 3})), reals({1, 3}, {0, 1, 4})));
    EXPECT_TRUE(agrees(call(context, counting({1, 4})), reals({1, 4}, {0, 1, 4, 9})));
  }
  EXPECT_EQ(notices, (Names{"compiling for x=1x4", "compiling for x=1x3"}));
}

TEST(Model, PreparedShapesAreBoundedButOutliveTheirUsers) {
  Names notices;
  const Model model(squaring({1, kDynamic}), noting(notices, {{"x", {1, 1}}}));
  Context context(model);
  call(context, counting({1, 2}));
  for (size_t i = 0; i < Model::kPreparedLimit; ++i) model.prepare({{"x", {1, static_cast<int64_t>(3 + i)}}});
  notices.clear();
  EXPECT_TRUE(agrees(call(context, counting({1, 2})), reals({1, 2}, {0, 1})));
  model.prepare({{"x", {1, 1}}});
  model.prepare({{"x", {1, 3}}});
  EXPECT_TRUE(notices.empty());
  model.prepare({{"x", {1, 2}}});
  EXPECT_EQ(notices.size(), 1U);
}

TEST(Model, ThreadsShareIt) {
  const Model model(squaring({1, kDynamic}), {.device = "cpu", .shapes = {{"x", {1, 1}}}});
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (int id = 0; id < 16; ++id) {
      threads.emplace_back([&, id] {
        for (int64_t round = 0; round < 20; ++round) {
          Context context(model);
          Tensor input(DType::f32, {1, 1 + round % 3});
          input.set_integer(0, id);
          if (call(context, input).real_at(0) == static_cast<float>(id * id)) ++right;
        }
      });
    }
  }
  EXPECT_EQ(right, 16 * 20);
}

TEST(Context, WrongBindingsAreRefusedAndHarmNothing) {
  Context context(Model(squaring({1, 2}), {.device = "cpu"}));
  Tensor x = counting({1, 2});
  Tensor wide = counting({1, 3});
  const auto refused = [&](const char* name, const TensorView& view, const char* words) {
    return fails(ErrorKind::usage, {words}, [&] {
      context.bind(name, view);
      context.run();
    });
  };
  EXPECT_TRUE(refused("z", x.view(), "inputs: 'x'; outputs: 'y'"));
  EXPECT_TRUE(refused("x", {x.data(), DType::i32, {1, 2}}, "not int32"));
  EXPECT_TRUE(refused("x", {nullptr, DType::f32, {1, 2}}, "null"));
  EXPECT_TRUE(refused("x", {wide.data() + 1, DType::f32, {1, 2}}, "not aligned"));
  EXPECT_TRUE(refused("x", {x.data(), DType::f32, {1, 2}, Memory::device}, "GPU memory"));
  EXPECT_TRUE(refused("x", wide.view(), "cannot be 1x3"));
  EXPECT_TRUE(refused("x", x.view(), "'y' is not bound"));
  EXPECT_TRUE(refused("y", wide.view(), "'y' is 1x2"));
  EXPECT_TRUE(refused("y", x.view(), "shares memory"));
  EXPECT_TRUE(agrees(call(context, reals({1, 2}, {2, 3})), reals({1, 2}, {4, 9})));
}

TEST(Context, CallsQueueWithoutAWaitBetweenThem) {
  Context context(Model(squaring({1}), {.device = "cpu"}));
  std::vector<Tensor> inputs = {reals({1}, {2}), reals({1}, {3})};
  std::vector<Tensor> outputs = {reals({1}, {0}), reals({1}, {0})};
  for (size_t i = 0; i < inputs.size(); ++i) {
    context.bind("x", inputs[i].view());
    context.bind("y", outputs[i].view());
    context.enqueue();
  }
  context.wait();
  EXPECT_EQ(outputs[0].real_at(0), 4);
  EXPECT_EQ(outputs[1].real_at(0), 9);
}

}  // namespace
}  // namespace foveal::test
