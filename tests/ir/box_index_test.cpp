#include "ir/portable/box_index.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

namespace foveal::portable {
namespace {

struct Rectangle {
  float x, y, width, height, angle;

  Box upright() const { return {x - width / 2, y - height / 2, x + width / 2, y + height / 2}; }

  Gaussian rotated() const {
    const float along = width * width / 12;
    const float across = height * height / 12;
    const float cos = std::cos(angle);
    const float sin = std::sin(angle);
    return {x, y, along * cos * cos + across * sin * sin, along * sin * sin + across * cos * cos,
            (along - across) * cos * sin};
  }
};

/// Families of four, each a step from the last, so that many pairs lie near any threshold. Sides are powers of two with
/// exponents from `least` to `most`.
std::vector<Rectangle> families(int count, float least, float most, float field) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto draw = [&](float low, float high) { return std::uniform_real_distribution<float>(low, high)(random); };
  std::vector<Rectangle> all;
  for (int i = 0; i < count; ++i) {
    Rectangle next{draw(-field, field), draw(-field, field), std::exp2(draw(least, most)), std::exp2(draw(least, most)),
                   i % 3 == 0 ? 0 : draw(0, 3)};
    if (i % 4 != 0) {
      next = all.back();
      const float step = std::exp2(draw(-7, 2)) * (draw(0, 1) < 0.5F ? -1.0F : 1.0F);
      const auto change = random() % 4;
      if (change == 0) next.x += step * next.width;
      if (change == 1) next.y += step * next.height;
      if (change >= 2) next.width *= std::exp2(step);
      if (change == 3) next.angle += step / 8;
    }
    all.push_back(next);
  }
  return all;
}

/// Holds each box against all before it. Returns how many pairs overlap, and how many the index offered.
template <int kSide, class Shape>
std::pair<int, int> look_up_all(const std::vector<Rectangle>& boxes, Shape (Rectangle::*shape_of)() const,
                                float threshold) {
  const auto nearness = std::is_same_v<Shape, Box> ? Nearness::of_upright(threshold) : Nearness::of_rotated(threshold);
  std::vector<Shape> shapes;
  std::vector<Rival> rivals(boxes.size());
  std::vector<int> newest(boxes.size() * BoxIndex::kBucketsPerRival, -1);
  const BoxIndex index(rivals.data(), newest.data(), static_cast<int>(newest.size()), nearness);
  unsigned units = 0;
  int overlapping = 0;
  int offers = 0;
  int missed = 0;
  for (const Rectangle& rectangle : boxes) {
    const auto count = static_cast<int>(shapes.size());
    const Shape shape = (rectangle.*shape_of)();
    Rival box{reach_of(shape, nearness), 0, count, -1};
    std::vector<bool> offered(shapes.size());
    for (int lane = 0; lane < kSide * kSide; ++lane) {
      index.any<kSide>(count, units, box, lane, [&](const Rival& rival) {
        offered[static_cast<size_t>(rival.anchor)] = true;
        return false;
      });
    }
    offers += static_cast<int>(std::count(offered.begin(), offered.end(), true));
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (!overlaps(shapes[i], shape, threshold)) continue;
      ++overlapping;
      missed += offered[i] ? 0 : 1;
    }
    box.older = std::exchange(*index.bucket_of(box), count);
    units |= BoxIndex::unit_of(box);
    rivals[shapes.size()] = box;
    shapes.push_back(shape);
  }
  EXPECT_EQ(missed, 0) << "of " << overlapping << " at " << threshold
                       << (std::is_same_v<Shape, Box> ? "" : ", rotated");
  return {overlapping, offers};
}

TEST(BoxIndex, OffersEveryBoxThatOverlaps) {
  struct Range {
    float least, most, field;
  };
  // Usual boxes, a crowd, lines and points, boxes so remote that their corners round, and giants.
  for (const auto& [least, most, field] :
       {Range{2, 8, 2000}, Range{3, 5, 60}, Range{-12, 10, 300}, Range{0, 6, 3e7F}, Range{0, 40, 2e9F}}) {
    SCOPED_TRACE(testing::Message() << "exponents " << least << " to " << most << ", field " << field);
    const std::vector<Rectangle> boxes = families(800, least, most, field);
    for (const float threshold : {0.0F, 1e-5F, 2e-4F, 0.01F, 0.2F, 0.45F, 0.7F, 0.95F}) {
      EXPECT_GT(look_up_all<1>(boxes, &Rectangle::upright, threshold).first, 0);
      EXPECT_GT(look_up_all<4>(boxes, &Rectangle::rotated, threshold).first, 0);
    }
  }
}

TEST(BoxIndex, OffersFewOthers) {
  const std::vector<Rectangle> boxes = families(2000, 3, 6, 2000);
  for (const auto& [overlapping, offers] :
       {look_up_all<4>(boxes, &Rectangle::upright, 0.7F), look_up_all<1>(boxes, &Rectangle::rotated, 0.7F)}) {
    EXPECT_LT(offers, 2 * overlapping);
  }
}

}  // namespace
}  // namespace foveal::portable
