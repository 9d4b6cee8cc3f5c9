#include <dlfcn.h>
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "colours.h"

namespace foveal::test {
namespace {

/// Plays a program that uses CUDA itself, and fills foveal's input late on a stream of its own.
class HostProgram : public testing::Test {
 protected:
  void SetUp() override {
    driver_ = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver_ == nullptr || call("cuInit", 0U) != 0) GTEST_SKIP() << "no NVIDIA GPU";
    void* context = nullptr;
    ASSERT_EQ(call("cuDevicePrimaryCtxRetain", &context, 0), 0);
    ASSERT_EQ(call("cuCtxSetCurrent", context), 0);
    ASSERT_EQ(call("cuStreamCreate", &stream_, kNonBlocking), 0);
    ASSERT_EQ(call("cuEventCreate", &event_, 0U), 0);
    ASSERT_EQ(call("cuMemAlloc_v2", &input_, kBytes), 0);
    ASSERT_EQ(call("cuMemAlloc_v2", &staged_, kBytes), 0);
  }

  void TearDown() override {
    if (staged_ == nullptr) return;
    call("cuMemFree_v2", staged_);
    call("cuMemFree_v2", input_);
    call("cuEventDestroy_v2", event_);
    call("cuStreamDestroy_v2", stream_);
  }

  /// Returns at once. The values reach `input_` 50 ms later, and `event_` follows them.
  template <class T>
  void produce(const std::vector<T>& values) {
    const size_t bytes = values.size() * sizeof(T);
    void (*const delay)(void*) = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    ASSERT_EQ(call("cuMemcpyHtoDAsync_v2", staged_, values.data(), bytes, stream_), 0);
    ASSERT_EQ(call("cuLaunchHostFunc", stream_, delay, static_cast<void*>(nullptr)), 0);
    ASSERT_EQ(call("cuMemcpyDtoDAsync_v2", input_, staged_, bytes, stream_), 0);
    ASSERT_EQ(call("cuEventRecord", event_, stream_), 0);
  }

  const LoadOptions options_ = {.device = "cuda", .tune = false};
  void* stream_ = nullptr;
  void* event_ = nullptr;
  void* input_ = nullptr;

 private:
  static constexpr unsigned kNonBlocking = 1;
  static constexpr size_t kBytes = sizeof(float) * 3 * kSide * kSide;

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver_, name))(arguments...);
  }

  void* driver_ = nullptr;
  void* staged_ = nullptr;
};

TEST_F(HostProgram, TensorsFollowTheCallersStream) {
  Context context(Model::from_bytes(colour_model().data(), colour_model().size(), options_));
  context.bind("input", TensorView::on_device(input_, DType::float32, {1, 3, kSide, kSide}));
  const auto* output = static_cast<const float*>(context.output(0).data);
  for (int column = 0; column < 3; ++column) {
    produce(painted_tensor(column, 0));
    context.enqueue(stream_);
    context.wait();
    EXPECT_EQ(output[4 * 64 + column], 1);
  }
}

TEST_F(HostProgram, FramesFollowAStreamOrAnEvent) {
  const Detector detector = Detector::from_bytes(colour_model().data(), colour_model().size(), options_);
  EXPECT_EQ(detector.device(), "cuda:0");
  DetectorContext context(detector);
  FrameView frame = FrameView::on_device(input_, kSide, kSide, PixelFormat::rgb);
  produce(painted(1, 1));
  context.enqueue({frame}, {}, stream_);
  EXPECT_EQ(summary(context.wait().at(0)), "green@8");

  frame.ready = event_;
  produce(painted(2, 2));
  EXPECT_EQ(summary(detector.detect(frame)), "blue@16");
}

}  // namespace
}  // namespace foveal::test
