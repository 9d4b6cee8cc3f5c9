#include "import/writer/expect.h"
#include "vision/toy_detector.h"

namespace foveal::test {
namespace {

using vision::Family;

testing::AssertionResult is_refused(const ModelWriter& model, const char* words,
                                    const vision::DetectorOptions& options = {}) {
  return fails(ErrorKind::model, {"test.onnx", words}, [&] { load(model, options); });
}

TEST(Family, IsToldWithoutMetadataForAnyNumberOfClasses) {
  for (const size_t classes : {1U, 2U, 30U, 100U, 1203U}) {
    const auto count = static_cast<int64_t>(classes);
    const std::map<Family, ModelWriter> models = {
        {Family::yolov8, with_output_of({1, 4 + count, kCells})},
        {Family::yolov5, with_output_of({1, 3 * kCells, 5 + count})},
        {Family::yolox, undecoded_model(std::vector<float>(5 + classes))},
    };
    for (const auto& [family, model] : models) {
      const vision::Detector detector = load(model);
      EXPECT_EQ(detector.family(), family) << classes;
      ASSERT_EQ(detector.labels().size(), classes);
      EXPECT_EQ(detector.labels().back(), std::to_string(classes - 1));
    }
  }
}

TEST(Family, MetadataTellsWhatTheAnchorsCannot) {
  EXPECT_EQ(load(with_output_of({1, 6, 50}).metadata("task", "detect").metadata("names", "{0: 'a', 1: 'b'}")).family(),
            Family::yolov8);
  EXPECT_EQ(load(with_output_of({1, 50, 7}).metadata("names", "['a', 'b']")).family(), Family::yolov5);
}

TEST(Family, UncertainLayoutsAreRefusedUntilNamed) {
  const ModelWriter end_to_end = with_output_of({1, 300, 6}).metadata("names", "['a']");
  const ModelWriter both = with_output_of({1, 3 * kCells, kCells});
  const ModelWriter decoded_yolox = with_output_of({1, kCells, 9});
  for (const ModelWriter& model : {end_to_end, both, decoded_yolox}) {
    EXPECT_TRUE(is_refused(model, "--family"));
    EXPECT_EQ(load(model, {.family = Family::yolov5}).family(), Family::yolov5);
  }
  EXPECT_TRUE(is_refused(end_to_end, "not that of yolox", {.family = Family::yolox}));
  EXPECT_TRUE(fails(ErrorKind::usage, {"yolov5, yolov8", "detr"}, [] { vision::family_named("ssd"); }));
  EXPECT_EQ(vision::family_named("yolo11"), Family::yolov8);
}

TEST(Family, AWrongNameIsRefused) {
  EXPECT_TRUE(is_refused(with_output_of({1, 3 * kCells, 9}), "that of yolov5, not yolov8", {.family = Family::yolov8}));
  EXPECT_TRUE(is_refused(undecoded_model(std::vector<float>(9)), "that of yolox, not", {.family = Family::yolov5}));
}

TEST(Family, WhatIsNoDetectorIsRefused) {
  const auto rows = [] { return with_output_of({1, 56, kCells}); };
  EXPECT_TRUE(is_refused(rows().metadata("task", "depth"), "'depth'"));
  EXPECT_TRUE(is_refused(rows().metadata("task", "pose"), "--labels"));
  EXPECT_TRUE(is_refused(rows().metadata("task", "segment"), "not that of yolov8-seg"));
  EXPECT_TRUE(is_refused(rows().metadata("task", "pose").metadata("kpt_shape", "[17, 0]").metadata("names", "['a']"),
                         "not that of yolov8-pose"));
  EXPECT_TRUE(is_refused(with_output_of({1, 3 * kCells, 9}).output("reals"), "not supported in this family"));
  EXPECT_TRUE(is_refused(image_model().node("Flatten", {"images"}, {"logits"}).output("logits"), "1x3072"));
  EXPECT_TRUE(is_refused(ModelWriter().input("x", {1, 8, 8, 5}).node("Relu", {"x"}, {"y"}).output("y"), "Nx3xHxW"));
}

TEST(Family, LabelsMustNumberTheClasses) {
  const auto named = [](const char* names) { return with_output_of({1, 6, kCells}).metadata("names", names); };
  EXPECT_EQ(load(named("{0: 'cat', 1: 'dog'}")).labels(), (Names{"cat", "dog"}));
  EXPECT_EQ(load(named("nonsense"), {.labels = {"a", "b"}}).labels(), (Names{"a", "b"}));
  EXPECT_TRUE(is_refused(named("nonsense"), "--labels"));
  EXPECT_TRUE(is_refused(named("['cat']"), "2 classes, but its metadata has 1"));
  EXPECT_TRUE(is_refused(named("['cat', 'dog']"), "it was given 3", {.labels = {"a", "b", "c"}}));
}

TEST(Family, ADynamicImageHasTheSizeOfTheExport) {
  const ModelWriter model = with_output_of({1, 6, 50}, ModelWriter().input("images", {-1, 3, -1, -1}));
  EXPECT_EQ(load(model, {.family = Family::yolov8}).input_shape(), (Shape{1, 3, 640, 640}));
  EXPECT_EQ(load(ModelWriter(model).metadata("imgsz", "[64, 96]"), {.load = {.batch = 2}, .family = Family::yolov8})
                .input_shape(),
            (Shape{2, 3, 64, 96}));
  EXPECT_EQ(load(model, {.load = {.shapes = {{"images", {1, 3, 8, 16}}}}, .family = Family::yolov8}).input_shape(),
            (Shape{1, 3, 8, 16}));
}

}  // namespace
}  // namespace foveal::test
