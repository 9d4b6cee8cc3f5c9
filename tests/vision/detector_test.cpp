#include <atomic>
#include <cmath>
#include <thread>

#include "import/writer/expect.h"
#include "vision/toy_detector.h"

namespace foveal::test {
namespace {

using Box = std::array<float, 4>;
using vision::Detector;

/// A picture of one colour.
struct Plain {
  std::vector<uint8_t> pixels;
  FrameView view;

  explicit Plain(std::array<uint8_t, 3> rgb, int width = kSide, int height = kSide) {
    for (int i = 0; i < width * height; ++i) pixels.insert(pixels.end(), rgb.begin(), rgb.end());
    view = {pixels.data(), width, height, int64_t{width} * 3};
  }
};

const Plain kRed({255, 0, 0});

struct Candidate {
  Box centre_and_size;
  int64_t class_id = 0;
  float score = 0;  ///< on a picture whose first channel is 1
};

/// The YOLOv8 layout with 3 classes.
ModelWriter finding(const std::vector<Candidate>& candidates, DType dtype = DType::f32) {
  Tensor boxes(DType::f32, {1, 7, kCells});
  Tensor scores(DType::f32, {1, 7, kCells});
  for (int64_t anchor = 0; const Candidate& candidate : candidates) {
    for (int64_t field = 0; const float value : candidate.centre_and_size)
      boxes.set_real(field++ * kCells + anchor, value);
    scores.set_real((4 + candidate.class_id) * kCells + anchor++, candidate.score);
  }
  return with_rows(image_model(dtype), boxes, scores, is_real(dtype) ? dtype : DType::f32)
      .metadata("names", "['cat', 'dog', 'bird']");
}

const ModelWriter kOneDog = finding({{{16, 16, 8, 4}, 1, 1}});

std::vector<float> scores_of(const vision::FrameResult& result) {
  std::vector<float> scores;
  for (const vision::Detection& found : result.detections) scores.push_back(found.score);
  return scores;
}

TEST(Detector, EveryClassIsACandidateOnRequest) {
  Tensor rows(DType::f32, {1, 7, kCells});
  for (int64_t field = 0; const float value : {16.0F, 16.0F, 8.0F, 8.0F, 0.5F, 0.125F, 0.75F})
    rows.set_real(kCells * field++, value);
  const ModelWriter model = with_rows(image_model(), rows, Tensor(DType::f32, rows.shape()));
  const std::vector<uint8_t> black(3);
  const auto classes = [&](bool multi_label) {
    std::vector<int> found;
    const vision::Detector detector = load(model, {.multi_label = multi_label});
    for (const auto& one : detector.detect({black.data(), 1, 1, 3}).detections) found.push_back(one.class_id);
    return found;
  };
  EXPECT_EQ(classes(false), std::vector{2});
  EXPECT_EQ(classes(true), (std::vector{2, 0}));
}

TEST(Detector, BoxesAreInTheFramesPixels) {
  const Detector detector = load(kOneDog);
  const auto found = detector.detect(Plain({255, 0, 0}, 128, 64).view).detections;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].class_id, 1);
  EXPECT_EQ(found[0].label, "dog");
  EXPECT_EQ(found[0].score, 1);
  EXPECT_EQ(found[0].box, (Box{48, 24, 80, 40}));
}

TEST(Detector, Yolov5MultipliesByObjectness) {
  Tensor rows(DType::f32, {1, 3 * kCells, 7});
  std::ranges::copy(std::array{16.0F, 16.0F, 8.0F, 4.0F, 0.5F, 0.25F, 0.75F}, rows.as<float>().begin() + 7);
  const Detector detector = load(with_rows(image_model(), rows, Tensor(DType::f32, rows.shape())));
  const auto result = detector.detect(kRed.view);
  ASSERT_EQ(scores_of(result), std::vector{0.375F});
  EXPECT_EQ(result.detections[0].box, (Box{12, 14, 20, 18}));
  EXPECT_EQ(detector.default_iou(), 0.45F);
}

TEST(Detector, YoloxDecodesOnItsGridFromTheTopLeft) {
  const Detector detector = load(undecoded_model({0.5F, 0.25F, std::log(0.5F), std::log(0.25F), 1, 0.5F}));
  const auto result = detector.detect(Plain({0, 0, 0}, 64, 32).view);
  ASSERT_EQ(scores_of(result), std::vector{0.5F});
  const Box& box = result.detections[0].box;
  EXPECT_TRUE(agrees(reals({4}, {box.begin(), box.end()}), reals({4}, {16, 8, 48, 24})));
}

TEST(Detector, YoloxThatDecodesInItsGraphIsNotDecodedTwice) {
  std::vector<float> row = {16, 8, 8, 4, 2, 1};
  for (float& value : row) value = std::log(value);
  const Detector detector = load(undecoded_model(row, "Exp"));
  EXPECT_EQ(detector.family(), vision::Family::yolox);
  const auto result = detector.detect(Plain({0, 0, 0}, 64, 32).view);
  const Box& box = result.detections.at(0).box;
  EXPECT_TRUE(agrees(reals({4}, {box.begin(), box.end()}), reals({4}, {24, 12, 40, 20})));
}

TEST(Detector, SettingsChangeFromCallToCall) {
  const Detector detector = load(finding(
      {{{8, 8, 8, 8}, 0, 0.875F}, {{10, 8, 8, 8}, 0, 0.75F}, {{8, 8, 8, 8}, 1, 0.5F}, {{24, 24, 4, 4}, 1, 0.25F}}));
  const auto scores = [&](const vision::DetectSettings& settings) {
    return scores_of(detector.detect(kRed.view, settings));
  };
  EXPECT_EQ(scores({}), (std::vector{0.875F, 0.75F, 0.5F}));
  EXPECT_EQ(scores({.iou = 0.5F}), (std::vector{0.875F, 0.5F}));
  EXPECT_EQ(scores({.confidence = 0.125F, .classes = {1}}), (std::vector{0.5F, 0.25F}));
  EXPECT_EQ(scores({.max_detections = 1, .classes = {1}}), std::vector{0.5F});
  EXPECT_TRUE(detector.detect(kRed.view, {.max_detections = 2}).truncated);
  EXPECT_FALSE(detector.detect(kRed.view, {.max_detections = 3}).truncated);
}

TEST(Detector, TheColourOrderCanBeOverridden) {
  const Plain blue({0, 0, 255});
  EXPECT_TRUE(load(kOneDog).detect(blue.view).detections.empty());
  EXPECT_EQ(load(kOneDog, {.input = {.colour_order = vision::ColourOrder::bgr}}).detect(blue.view).detections.size(),
            1U);
}

TEST(Detector, HalfAndByteFilesTakeTheSameFrames) {
  const Plain dim({200, 0, 0});
  const auto half = load(finding({{{16.001F, 16, 8, 4}, 0, 1}}, DType::f16)).detect(dim.view).detections.at(0);
  EXPECT_FLOAT_EQ(half.score, 200.0F / 255);
  EXPECT_FLOAT_EQ(half.box[0], 12.001F);
  const auto bytes = load(finding({{{16, 16, 8, 4}, 0, 1.0F / 255}}, DType::u8)).detect(dim.view).detections.at(0);
  EXPECT_FLOAT_EQ(bytes.score, 200.0F / 255);
}

TEST(Detector, BatchesOfAnyLengthMatchSingleCalls) {
  const Detector single = load(kOneDog);
  const Detector batched = load(kOneDog, {.load = {.batch = 3}});
  std::vector<Plain> pictures;
  std::vector<FrameView> frames;
  for (int i = 0; i < 7; ++i) {
    frames.push_back(pictures.emplace_back(Plain({static_cast<uint8_t>(250 - 9 * i), 0, 0}, 20 + 7 * i, 50 - i)).view);
    const auto results = batched.detect(frames);
    ASSERT_EQ(results.size(), frames.size());
    for (size_t slot = 0; slot < frames.size(); ++slot) {
      const auto alone = single.detect(frames[slot]);
      ASSERT_EQ(scores_of(results[slot]), scores_of(alone));
      EXPECT_EQ(results[slot].detections.at(0).box, alone.detections.at(0).box);
    }
  }
}

TEST(Detector, ThreadsShareIt) {
  const Detector detector = load(kOneDog);
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    for (int level = 200; level < 216; ++level) {
      threads.emplace_back([&, level] {
        const Plain picture({static_cast<uint8_t>(level), 0, 0});
        for (int round = 0; round < 10; ++round) {
          if (std::lround(detector.detect(picture.view).detections.at(0).score * 255) == level) ++right;
        }
      });
    }
  }
  EXPECT_EQ(right, 16 * 10);
}

TEST(Detector, NaNIsAnErrorInEveryCall) {
  const Detector detector = load(finding({{{16, 16, 8, 4}, 0, NAN}}));
  for (int round = 0; round < 2; ++round)
    EXPECT_TRUE(fails(ErrorKind::numeric, {}, [&] { detector.detect(kRed.view); }));
}

TEST(Detector, WrongCallsAreRefusedAndHarmNothing) {
  const Detector detector = load(kOneDog, {.max_detections = 10});
  const auto refused = [&](const FrameView& frame, const vision::DetectSettings& settings, const char* words) {
    return fails(ErrorKind::usage, {words}, [&] { detector.detect(frame, settings); });
  };
  const uint8_t* pixels = kRed.view.data;
  EXPECT_TRUE(refused({}, {}, "no pixels"));
  EXPECT_TRUE(refused({pixels, 0, 4, 12}, {}, "0x4"));
  EXPECT_TRUE(refused({pixels, 4, 4, 11}, {}, "pitch"));
  EXPECT_TRUE(refused({pixels, 4, 4, 12, PixelFormat::rgb, Memory::device}, {}, "GPU memory"));
  EXPECT_TRUE(refused(kRed.view, {.confidence = NAN}, "confidence"));
  EXPECT_TRUE(refused(kRed.view, {.iou = 45}, "IoU"));
  EXPECT_TRUE(refused(kRed.view, {.max_detections = 11}, "1 to 10"));
  EXPECT_TRUE(refused(kRed.view, {.classes = {3}}, "no class 3"));
  EXPECT_EQ(detector.detect(kRed.view).detections.size(), 1U);
}

TEST(DetectorContext, HoldsOneCallAndKeepsItsDetectorAlive) {
  vision::DetectorContext context(load(kOneDog));
  const std::array frames = {kRed.view, kRed.view};
  EXPECT_TRUE(fails(ErrorKind::usage, {"enqueue one first"}, [&] { context.wait(); }));
  EXPECT_TRUE(fails(ErrorKind::usage, {"1 to 1 frames"}, [&] { context.enqueue(frames); }));
  context.enqueue(std::span(frames).first(1));
  EXPECT_TRUE(fails(ErrorKind::usage, {"in flight"}, [&] { context.enqueue(std::span(frames).first(1)); }));
  EXPECT_EQ(context.wait().front().detections.at(0).label, "dog");
}

}  // namespace
}  // namespace foveal::test
