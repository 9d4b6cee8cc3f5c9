// Boxes have whole coordinates, so their areas are exact and no verdict depends on a rounding.
#include <cmath>
#include <limits>

#include "backend/harness.h"

namespace foveal::test {
namespace {

using portable::Box;

struct NmsKind {
  ir::Rivals rivals = ir::Rivals::same_class;
  bool every_class = false;
  bool rotated = false;
};

/// A graph of one Nms, whose inputs a test rewrites between calls.
struct Scene {
  Scene(int64_t images, int64_t anchors, int64_t class_count, int64_t capacity, NmsKind kind = {})
      : boxes(DType::f32, {images, anchors, 4}),
        scores(DType::f32, kind.every_class ? Shape{images, anchors, class_count} : Shape{images, anchors}),
        classes(DType::i32, {images, anchors}),
        gaussians(DType::f32, {images, anchors, portable::kGaussianFloats}) {
    Tensor back_maps(DType::f32, {images, portable::kBackMapFloats});
    for (int64_t image = 0; image < images; ++image) {
      const portable::BackMap map{static_cast<float>(image), 12, 0.75F, 0.625F, 5000, 900};
      std::memcpy(back_maps.as<float>().data() + image * portable::kBackMapFloats, &map, sizeof map);
    }
    cases.begin(fmt::format("{} images of {} anchors", images, anchors));
    const ir::Nms nms{
        cases.input(boxes), cases.input(scores), kind.every_class ? -1 : cases.input(classes), cases.input(back_maps),
        class_count,        kind.rivals,         kind.rotated ? cases.input(gaussians) : -1};
    cases.expect(cases.build.nms(nms, capacity), kExact);
  }

  void set(int64_t index, Box box, float score, int64_t class_id) {
    std::memcpy(boxes.as<float>().data() + 4 * index, &box, sizeof box);
    scores.set_real(index, score);
    classes.set_integer(index, class_id);
  }

  void set_gaussian(int64_t index, portable::Gaussian gaussian) {
    std::memcpy(gaussians.as<float>().data() + portable::kGaussianFloats * index, &gaussian, sizeof gaussian);
  }

  /// Boxes scattered over a square of side `field`, with scores in (0, 1] that take `levels` values.
  void scatter(int64_t field, int64_t levels, int64_t class_count) {
    const auto draw = [&](int64_t low, int64_t high) { return static_cast<float>(cases.random.integer(low, high)); };
    for (int64_t i = 0; i < classes.size(); ++i) {
      const float x = draw(-10, field);
      const float y = draw(-10, field);
      const Box box{x, y, x + draw(20, 60), y + draw(20, 60)};
      const float score = draw(1, levels) / static_cast<float>(levels);
      set(i, box, score, cases.random.integer(0, class_count - 1));
      set_gaussian(i, {x, y, draw(100, 300), draw(100, 300), draw(-90, 90)});
    }
    for (int64_t i = classes.size(); i < scores.size(); ++i)
      scores.set_real(i, draw(1, levels) / static_cast<float>(levels));
  }

  Cases cases{1};
  Tensor boxes, scores, classes, gaussians;
};

float count_of(const Tensor& detections, int64_t image) {
  return detections.real_at(image * detections.shape()[1] * portable::kDetectionFloats);
}

TEST_P(Backend, NmsUnderEverySetting) {
  Scene scene(3, 1501, 70, 100);
  Compiled compiled(*backend_, scene.cases);
  // Four levels make ties, and put scores exactly on the thresholds.
  for (const int64_t levels : {4, 1 << 20}) {
    for (const int64_t class_count : {1, 70}) {
      scene.scatter(class_count == 1 ? 100 : 30, levels, class_count);
      for (const ir::NmsSettings& settings :
           {ir::NmsSettings{0.25F, 0.5F, 100}, ir::NmsSettings{0.97F, 0.7F, 100}, ir::NmsSettings{0, 0, 100},
            ir::NmsSettings{0.5F, 1, 33}, ir::NmsSettings{1, 0.5F, 100}, ir::NmsSettings{0.25F, 0.25F, 1, {0}},
            ir::NmsSettings{0.25F, 0.45F, 100, {69, 31, 32, 64}}}) {
        SCOPED_TRACE(fmt::format("{} levels, {} classes, score {}, IoU {}, at most {}", levels, class_count,
                                 settings.score_threshold, settings.iou_threshold, settings.max_detections));
        compiled.check(scene.cases.inputs, {.nms = settings});
      }
    }
  }
}

TEST_P(Backend, HeavyNmsWithEveryAnchorOverTheThreshold) {
  Scene scene(2, portable::kMaxCandidates + 3600, 3, 300);
  Compiled compiled(*backend_, scene.cases);
  // A small field leaves few survivors, so every candidate is visited. A large one fills the output early.
  for (const int64_t field : {20, 600}) {
    for (const int64_t levels : {1, 1000}) {
      SCOPED_TRACE(fmt::format("field {}, {} levels", field, levels));
      scene.scatter(field, levels, 3);
      compiled.check(scene.cases.inputs, {.nms = {0, 0.3F, 300}});
    }
  }
}

TEST_P(Backend, NmsOfEveryKind) {
  using ir::Rivals;
  for (const NmsKind& kind : {NmsKind{Rivals::any_class}, NmsKind{Rivals::none}, NmsKind{Rivals::same_class, true},
                              NmsKind{Rivals::same_class, false, true}, NmsKind{Rivals::any_class, true, true}}) {
    SCOPED_TRACE(fmt::format("rivals {}, every class {}, rotated {}", static_cast<int>(kind.rivals), kind.every_class,
                             kind.rotated));
    Scene scene(2, 301, 3, 100, kind);
    Compiled compiled(*backend_, scene.cases);
    for (const int64_t levels : {4, 1 << 20}) {
      scene.scatter(120, levels, 3);
      compiled.check(scene.cases.inputs, {.nms = {0.25F, 0.45F, 100}});
      compiled.check(scene.cases.inputs, {.nms = {0.5F, 0.7F, 9, {2}}});
    }
  }
}

// Room for many detections makes the GPU look its rivals up too.
TEST_P(Backend, NmsAmongManyObjectsOfEverySize) {
  for (const bool rotated : {false, true}) {
    Scene scene(2, 900, 2, 700, {.rotated = rotated});
    Compiled compiled(*backend_, scene.cases);
    const auto draw = [&](int64_t low, int64_t high) {
      return static_cast<float>(scene.cases.random.integer(low, high));
    };
    Box box{};
    for (int64_t i = 0; i < scene.classes.size(); ++i) {
      if (i % 3 == 0) {
        const float size = std::exp2(draw(1, 8));
        const float x = draw(-900, 900);
        const float y = draw(-900, 900);
        box = {x, y, x + size + draw(0, 9), y + size + draw(0, 9)};
      }
      box = {box.x1 - draw(0, 2), box.y1 - draw(0, 2), box.x2 + draw(0, 4), box.y2 + draw(0, 4)};
      scene.set(i, box, draw(1, 1000) / 1000, i / 7 % 2);
      scene.set_gaussian(i, {box.x1, box.y1, 9 * (box.x2 - box.x1), 9 * (box.y2 - box.y1), draw(-9, 9)});
    }
    for (const ir::NmsSettings& settings : {ir::NmsSettings{0, 0.7F, 700}, ir::NmsSettings{0, 0.2F, 700},
                                            ir::NmsSettings{0, 0.85F, 300}, ir::NmsSettings{0.9F, 0.5F, 700}}) {
      SCOPED_TRACE(fmt::format("rotated {}, IoU {}", rotated, settings.iou_threshold));
      compiled.check(scene.cases.inputs, {.nms = settings});
    }
  }
}

TEST_P(Backend, NmsKeepsEveryOtherBoxOfAChain) {
  Scene scene(1, 150, 1, 100);
  for (int i = 0; i < 150; ++i) {
    const auto x = static_cast<float>(i);
    scene.set(i, {2 * x, 0, 2 * x + 10, 10}, 1 - x / 256, 0);
  }
  Compiled compiled(*backend_, scene.cases);
  compiled.check(scene.cases.inputs, {.nms = {0.25F, 0.5F, 100}});
  EXPECT_EQ(count_of(compiled.run(scene.cases.inputs, {.nms = {0.25F, 0.5F, 100}})[0], 0), 75);
}

TEST_P(Backend, NmsRanksScoresOfAnyRange) {
  Scene scene(2, 4500, 1, 4500, {ir::Rivals::none});
  Compiled compiled(*backend_, scene.cases);
  // Probabilities, some above 1, some below 0 with both zeros among them, and all nearly alike.
  for (const auto& [low, high] :
       {std::pair{0.0F, 1.0F}, {0.0F, 1.05F}, {-0.05F, 1.0F}, {-9.0F, 9.0F}, {0.5F, 0.501F}}) {
    for (int64_t i = 0; i < scene.scores.size(); ++i) {
      const float score = std::lerp(low, high, static_cast<float>(scene.cases.random.integer(0, 3000)) / 3000);
      scene.set(i, {0, 0, 1, 1}, i % 500 == 0 ? -0.0F : (i % 500 == 1 ? 0.0F : score), 0);
    }
    for (const float threshold : {-10.0F, 0.001F, 0.5F, 0.92F}) {
      SCOPED_TRACE(fmt::format("scores from {} to {}, above {}", low, high, threshold));
      compiled.check(scene.cases.inputs, {.nms = {threshold, 0.5F, 4500}});
    }
  }
}

TEST_P(Backend, NmsLetsARotatedBoxFallToOneThatFell) {
  Scene scene(1, 3, 1, 3, {.rotated = true});
  for (int i = 0; i < 3; ++i) {
    scene.set(i, {}, 0.9F - 0.1F * static_cast<float>(i), 0);
    // Neighbours have a probabilistic IoU of 0.66, and the outer two of 0.37.
    scene.set_gaussian(i, {10.0F * static_cast<float>(i), 0, 100, 100, 0});
  }
  Compiled compiled(*backend_, scene.cases);
  EXPECT_EQ(count_of(compiled.run(scene.cases.inputs, {.nms = {0.25F, 0.65F, 3}})[0], 0), 1);
  EXPECT_EQ(count_of(compiled.run(scene.cases.inputs, {.nms = {0.25F, 0.67F, 3}})[0], 0), 3);
}

TEST_P(Backend, HeavyNmsWithMoreScoresThanAreSorted) {
  Scene scene(1, 900, 80, 300, {.every_class = true});
  Compiled compiled(*backend_, scene.cases);
  for (const int64_t levels : {1, 1000}) {
    scene.scatter(20, levels, 80);
    compiled.check(scene.cases.inputs, {.nms = {0.001F, 0.05F, 300}});
  }
}

TEST_P(Backend, NmsKeepsOneOfTwoFarBoxesOfAHighClassInTheLastSlot) {
  Scene scene(32, 9, 1000, 5);
  scene.set(31 * 9 + 2, {3500, 100, 3541, 141}, 0.8F, 999);
  scene.set(31 * 9 + 7, {3501, 101, 3542, 142}, 0.9F, 999);
  Compiled compiled(*backend_, scene.cases);
  const ir::CallData data{.nms = {.max_detections = 5}};
  compiled.check(scene.cases.inputs, data);
  const Tensor detections = compiled.run(scene.cases.inputs, data)[0];
  for (int64_t image = 0; image < 32; ++image) EXPECT_EQ(count_of(detections, image), image == 31 ? 1 : 0);

  // The same two in neighbouring classes both stay.
  scene.classes.set_integer(31 * 9 + 2, 998);
  EXPECT_EQ(count_of(compiled.run(scene.cases.inputs, data)[0], 31), 2);
}

TEST_P(Backend, NmsRefusesWhatIsNotFinite) {
  Scene scene(3, 1501, 70, 100);
  Compiled compiled(*backend_, scene.cases);
  const ir::CallData data{.nms = {.max_detections = 100}};
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    scene.scatter(600, 100, 70);
    scene.set(4000, {0, 0, 9, 9}, bad, 0);
    EXPECT_TRUE(compiled.numeric_error(scene.cases.inputs, data)) << "a score of " << bad;
    scene.set(4000, {0, 0, bad, 9}, 1, 0);
    EXPECT_TRUE(compiled.numeric_error(scene.cases.inputs, data)) << "a corner at " << bad;
    // Such a box is harmless below the threshold, and an error does not outlast its call.
    scene.set(4000, {0, 0, bad, 9}, 0.1F, 0);
    compiled.check(scene.cases.inputs, data);
  }
}

}  // namespace
}  // namespace foveal::test
