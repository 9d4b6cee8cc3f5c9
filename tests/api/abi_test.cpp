#include <gtest/gtest.h>

#include <cstring>
#include <thread>

#include "colours.h"

extern "C" foveal_status detect_in_c(const char* model, size_t size, const uint8_t* rgb, foveal_results** results);

namespace foveal::test {
namespace {

// Programs that are already built depend on these.
static_assert(sizeof(void*) != 8 ||
              (offsetof(foveal_tensor, strides) == 40 && offsetof(foveal_frame, cb) == 48 &&
               offsetof(foveal_load_options, data_files) == 80 && offsetof(foveal_detector_options, input) == 40 &&
               sizeof(foveal_detect_options) == 40 && sizeof(foveal_detection) == 32 &&
               sizeof(foveal_tensor_info) == 32 && sizeof(foveal_input_shape) == 24));

TEST(CApi, ResultsOutliveTheirDetector) {
  foveal_results* results = nullptr;
  ASSERT_EQ(detect_in_c(colour_model().data(), colour_model().size(), painted(2, 1).data(), &results), FOVEAL_OK)
      << foveal_last_error();
  size_t count = 0;
  const foveal_detection* found = foveal_results_detections(results, 0, &count);
  ASSERT_EQ(count, 1U);
  EXPECT_STREQ(found->label, "green");
  EXPECT_EQ(std::vector(found->box, found->box + 4), (std::vector<float>{16, 0, 24, 8}));
  EXPECT_EQ(foveal_results_detections(results, 1, &count), nullptr);
  EXPECT_EQ(count, 0U);
  foveal_results_destroy(results);
}

TEST(CApi, FillsTheCallersArrayAsFarAsItHasRoom) {
  const Detector detector = Detector::from_bytes(colour_model().data(), colour_model().size(), {.device = "cpu"});
  std::vector<uint8_t> pixels = painted(0, 0);
  const std::vector<uint8_t> blue = painted(3, 2);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] |= blue[i];
  const foveal_frame frame = {sizeof(foveal_frame), pixels.data(), kSide, kSide};
  const Detections expected = detector.detect(view_of(pixels));
  ASSERT_EQ(expected.size(), 2U);

  size_t count = 9;
  foveal_detector_context* context = nullptr;
  const auto begin = [&] { return foveal_detector_begin(detector.handle(), &frame, nullptr, &context); };
  for (size_t capacity = 0; capacity <= 3; ++capacity) {
    std::array<foveal_detection, 4> found = {};
    int32_t truncated = -1;
    ASSERT_EQ(begin(), FOVEAL_OK);
    ASSERT_EQ(foveal_detector_end(&context, found.data(), capacity, &count, &truncated), FOVEAL_OK);
    ASSERT_EQ(count, std::min<size_t>(capacity, 2));
    EXPECT_EQ(truncated, capacity < 2 ? 1 : 0);
    for (size_t i = 0; i < count; ++i) EXPECT_EQ(found[i].label, expected[i].label);
    EXPECT_EQ(found[count].label, nullptr);
  }
  EXPECT_EQ(foveal_detector_end(&context, nullptr, 0, &count, nullptr), FOVEAL_ERROR_USAGE) << "it has ended";
  EXPECT_EQ(count, 0U);
  ASSERT_EQ(begin(), FOVEAL_OK);
  EXPECT_EQ(foveal_detector_end(&context, nullptr, 1, &count, nullptr), FOVEAL_ERROR_USAGE);
  EXPECT_EQ(context, nullptr);
  EXPECT_EQ(foveal_detector_begin(detector.handle(), nullptr, nullptr, &context), FOVEAL_ERROR_USAGE);
  EXPECT_EQ(context, nullptr);
}

TEST(CApi, TakesLongerStructsUntilTheyUseTheirNewFields) {
  struct NewerFrame {
    foveal_frame known;
    int64_t added;
  };
  const Detector detector = Detector::from_bytes(colour_model().data(), colour_model().size(), {.device = "cpu"});
  const std::vector<uint8_t> red = painted(0, 0);
  const std::vector<uint8_t> blue = painted(0, 2);
  std::array<NewerFrame, 2> frames = {
      {{{sizeof(NewerFrame), red.data(), kSide, kSide}, 0}, {{sizeof(NewerFrame), blue.data(), kSide, kSide}, 0}}};
  foveal_results* results = nullptr;
  const auto detect = [&] { return foveal_detector_detect(detector.handle(), &frames[0].known, 2, nullptr, &results); };
  ASSERT_EQ(detect(), FOVEAL_OK);
  EXPECT_STREQ(foveal_results_detections(results, 1, nullptr)->label, "blue");
  foveal_results_destroy(results);

  frames[1].added = 1;
  EXPECT_EQ(detect(), FOVEAL_ERROR_USAGE);
  EXPECT_EQ(results, nullptr);
  frames[1].added = 0;
  frames[1].known.format = 99;
  EXPECT_EQ(detect(), FOVEAL_ERROR_USAGE);
  frames[0].known.struct_size = 0;
  EXPECT_EQ(detect(), FOVEAL_ERROR_USAGE);
  EXPECT_NE(std::string(foveal_last_error()).find("_INIT"), std::string::npos);
}

TEST(CApi, TakesOptionsFromBeforeTheyGrew) {
  foveal_load_options options = FOVEAL_LOAD_OPTIONS_INIT;
  options.device = "cpu";
  options.data_file_count = 1;  // with no files
  foveal_model* model = nullptr;
  const auto load = [&] {
    return foveal_model_load_bytes(colour_model().data(), colour_model().size(), &options, &model);
  };
  EXPECT_EQ(load(), FOVEAL_ERROR_USAGE);
  options.struct_size = offsetof(foveal_load_options, data_files);
  EXPECT_EQ(load(), FOVEAL_OK);
  foveal_model_destroy(model);
}

TEST(CApi, TakesFramesFromBeforeTheyGrew) {
  constexpr size_t kOldSize = offsetof(foveal_frame, cb);
  const Detector detector = Detector::from_bytes(colour_model().data(), colour_model().size(), {.device = "cpu"});
  const std::array<std::vector<uint8_t>, 2> pixels = {painted(0, 0), painted(0, 2)};
  alignas(foveal_frame) std::array<char, 2 * kOldSize> frames = {};
  for (size_t i = 0; i < 2; ++i) {
    const foveal_frame frame = {kOldSize, pixels[i].data(), kSide, kSide};
    std::memcpy(&frames[i * kOldSize], &frame, kOldSize);
  }
  foveal_results* results = nullptr;
  ASSERT_EQ(
      foveal_detector_detect(detector.handle(), reinterpret_cast<foveal_frame*>(frames.data()), 2, nullptr, &results),
      FOVEAL_OK);
  EXPECT_STREQ(foveal_results_detections(results, 1, nullptr)->label, "blue");
  foveal_results_destroy(results);
}

TEST(CApi, RefusesNull) {
  foveal_model* model = nullptr;
  foveal_context* context = nullptr;
  foveal_results* results = nullptr;
  for (const foveal_status status :
       {foveal_model_load(nullptr, nullptr, &model), foveal_model_load("model.onnx", nullptr, nullptr),
        foveal_model_load_bytes(nullptr, 9, nullptr, &model), foveal_context_create(nullptr, &context),
        foveal_context_enqueue(nullptr), foveal_detector_detect(nullptr, nullptr, 1, nullptr, &results),
        foveal_detector_context_wait(nullptr, &results), foveal_image_save(nullptr, "a.png")}) {
    EXPECT_EQ(status, FOVEAL_ERROR_USAGE);
  }
  foveal_model_destroy(model);
  foveal_context_destroy(context);
}

TEST(CApi, EachThreadHasItsOwnError) {
  foveal_image* image = nullptr;
  EXPECT_EQ(foveal_image_load("mine.png", &image), FOVEAL_ERROR_SOURCE);
  std::thread([&] {
    EXPECT_STREQ(foveal_last_error(), "");
    foveal_image_load("other.png", &image);
  }).join();
  EXPECT_NE(std::string(foveal_last_error()).find("mine.png"), std::string::npos);
}

}  // namespace
}  // namespace foveal::test
