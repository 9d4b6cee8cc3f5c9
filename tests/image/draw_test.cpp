#include "image/draw.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/files.h"
#include "base/scratch.h"
#include "image/text.h"

namespace foveal::image {
namespace {

constexpr uint8_t kGround = 128;

std::span<const uint8_t> samples(const Image& image) {
  return {image.pixel(0, 0), static_cast<size_t>(image.pitch() * image.height())};
}

Image drawn(int width, int height, const std::vector<LabelledBox>& boxes) {
  Image image(width, height);
  std::memset(image.pixel(0, 0), kGround, samples(image).size());
  draw_boxes(image, boxes);
  return image;
}

bool untouched(const Image& image, int x, int y) {
  return std::count(image.pixel(x, y), image.pixel(x, y) + 3, kGround) == 3;
}

/// The pixels that are nearly black or white, as only text is.
int ink(const Image& image) {
  int count = 0;
  for (size_t at = 0; at < samples(image).size(); at += 3) {
    const auto [low, high] = std::ranges::minmax(samples(image).subspan(at, 3));
    count += high < 50 || low > 205 ? 1 : 0;
  }
  return count;
}

TEST(Draw, OutlinesTheBoxAndLeavesTheRest) {
  const Image image = drawn(400, 300, {{{100, 100, 300, 200}, 0, "cat", 0.5F}});
  EXPECT_FALSE(untouched(image, 100, 150) || untouched(image, 299, 150) || untouched(image, 200, 199));
  EXPECT_TRUE(untouched(image, 99, 150) && untouched(image, 300, 150) && untouched(image, 200, 200));
  EXPECT_TRUE(untouched(image, 200, 150));
}

TEST(Draw, CaptionsStayWholeAtEdgesAndBesideEachOther) {
  const LabelledBox middle = {{300, 300, 500, 500}, 0, "Übergröße", 0.5F};
  const int whole = ink(drawn(1000, 800, {middle}));
  EXPECT_GT(whole, 100);
  EXPECT_EQ(ink(drawn(1000, 800, {{{0, 0, 1000, 800}, 0, middle.label, 0.5F}})), whole);
  EXPECT_EQ(ink(drawn(1000, 800, {{{990, 790, 1000, 800}, 0, middle.label, 0.5F}})), whole);
  EXPECT_EQ(ink(drawn(1000, 800, {middle, middle, middle})), 3 * whole);
  EXPECT_GT(ink(drawn(3000, 2400, {middle})), 6 * whole);
}

TEST(Draw, ALabelThatTheFontLacksBecomesTheClassNumber) {
  EXPECT_TRUE(can_draw("Кошка γάτα"));
  const Image numbered = drawn(300, 200, {{{50, 50, 99, 99}, 7, "#7", 0.5F}});
  for (const char* label : {"고양이", "", "\xff", "cut \xc3", "\xc1\x81"}) {
    EXPECT_TRUE(std::ranges::equal(samples(drawn(300, 200, {{{50, 50, 99, 99}, 7, label, 0.5F}})), samples(numbered)))
        << label;
  }
}

TEST(Draw, TakesAnyBoxOnAnyPicture) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::string long_label(10000, 'W');
  const std::vector<LabelledBox> boxes = {{{NAN, -kInfinity, kInfinity, 1e30F}, INT32_MIN, long_label, NAN},
                                          {{50, 50, -50, -50}, INT32_MAX, "j", 1e30F}};
  for (const auto& [width, height] : {std::pair(1, 1), {3, 500}, {32738, 5}}) {
    EXPECT_FALSE(untouched(drawn(width, height, boxes), 0, 0));
  }
}

TEST(Save, WritesTheFormatThatTheNameSays) {
  const Scratch scratch;
  const Image image = drawn(2001, 1503, {{{100, 100, 300, 200}, 0, "cat", 0.5F}});
  save(image, scratch / "a.PNG");
  EXPECT_TRUE(std::ranges::equal(samples(load(scratch / "a.PNG")), samples(image)));

  save(image, scratch / "a.jpeg");
  EXPECT_TRUE(read_file(scratch / "a.jpeg", ErrorKind::source).starts_with("\xff\xd8"));
  const auto near = [](int a, int b) { return std::abs(a - b) < 48; };
  EXPECT_TRUE(std::ranges::equal(samples(load(scratch / "a.jpeg")), samples(image), near));

  EXPECT_THROW(save(image, scratch / "a.bmp"), Error);
  EXPECT_THROW(save(drawn(70000, 1, {}), scratch / "wide.jpg"), Error);
  EXPECT_FALSE(std::filesystem::exists(scratch / "wide.jpg"));
}

}  // namespace
}  // namespace foveal::image
