#include <gtest/gtest.h>

#include "ir/call.h"
#include "support/errors.h"

namespace foveal::ir {
namespace {

constexpr uint8_t kPixel = 0;  // fitting reads no pixels

FrameView frame(int width, int height, PixelFormat format = PixelFormat::rgb) {
  return {&kPixel, width, height, int64_t{width} * bytes_per_pixel(format), format};
}

/// Left, top, width and height in a 640x640 input.
std::array<int, 4> place(int width, int height, Fit fit) {
  const auto fitted = fit_frame(frame(width, height), fit, 640, 640);
  return {fitted.left, fitted.top, fitted.fitted_width, fitted.fitted_height};
}

TEST(FitFrame, PlacesTheFrame) {
  EXPECT_EQ(place(810, 1080, Fit::letterbox), (std::array{80, 0, 480, 640}));
  EXPECT_EQ(place(32, 16, Fit::letterbox), (std::array{0, 160, 640, 320}));
  EXPECT_EQ(place(810, 1080, Fit::top_left), (std::array{0, 0, 480, 640}));
  EXPECT_EQ(place(810, 1080, Fit::stretch), (std::array{0, 0, 640, 640}));
}

TEST(FitFrame, RoundsAsEachFrameworkDoes) {
  EXPECT_EQ(place(1280, 721, Fit::letterbox), (std::array{0, 140, 640, 360}));
  EXPECT_EQ(place(1280, 723, Fit::letterbox), (std::array{0, 139, 640, 362}));
  EXPECT_EQ(place(1280, 723, Fit::top_left), (std::array{0, 0, 640, 361}));
  EXPECT_EQ(place(1280, 722, Fit::letterbox), (std::array{0, 139, 640, 361}));
  EXPECT_EQ(fit_frame(frame(1280, 722), Fit::letterbox, 640, 640).back.pad_y, 139.0F);
  EXPECT_EQ(fit_frame(frame(1280, 722), Fit::letterbox_fractional, 640, 640).back.pad_y, 139.5F);
}

TEST(FitFrame, CropsAsTorchvisionDoes) {
  const auto cropped = [](int width, int height, double ratio) {
    const auto fitted = fit_frame(frame(width, height), Fit::crop, 224, 224, ratio);
    return std::array{fitted.left, fitted.top, fitted.fitted_width, fitted.fitted_height};
  };
  EXPECT_EQ(cropped(4000, 3000, 0.875), (std::array{-58, -16, 341, 256}));
  EXPECT_EQ(cropped(256, 343, 0.875), (std::array{-16, -60, 256, 343}));
  EXPECT_EQ(cropped(10, 10, 224.0 / 232), (std::array{-4, -4, 232, 232}));
  EXPECT_EQ(cropped(1 << 20, 1, 1), (std::array{112 - (112 << 20), 0, 224 << 20, 224}));
}

TEST(FitFrame, ASliverKeepsOnePixel) {
  EXPECT_EQ(place(10000, 1, Fit::letterbox), (std::array{0, 319, 640, 1}));
  EXPECT_EQ(place(1, 10000, Fit::top_left), (std::array{0, 0, 1, 640}));
}

TEST(FitFrame, BoxesGoBackToTheFrameAndAreClipped) {
  const auto back = fit_frame(frame(1280, 720), Fit::letterbox, 640, 640).back;
  const auto [x1, y1, x2, y2] = portable::to_frame({10, 100, 650, 240}, back);
  EXPECT_EQ((std::array{x1, y1, x2, y2}), (std::array<float, 4>{20, 0, 1280, 200}));
}

TEST(FitFrame, FindsTheSamplesOfEachFormat) {
  const auto samples = [](PixelFormat format) {
    const auto fitted = fit_frame(frame(4, 4, format), Fit::stretch, 8, 8);
    return std::array<int, 4>{fitted.pixel_bytes, fitted.red, fitted.green, fitted.blue};
  };
  EXPECT_EQ(samples(PixelFormat::rgb), (std::array{3, 0, 1, 2}));
  EXPECT_EQ(samples(PixelFormat::bgra), (std::array{4, 2, 1, 0}));
  EXPECT_EQ(samples(PixelFormat::grey), (std::array{1, 0, 0, 0}));
}

TEST(FitFrame, RefusesFramesThatCannotBeRead) {
  const auto refused = [](std::string_view words, const FrameView& view) {
    return test::fails(ErrorKind::usage, words, [&] { fit_frame(view, Fit::letterbox, 64, 64); });
  };
  EXPECT_TRUE(refused("0x4", frame(0, 4)));
  EXPECT_TRUE(refused("null pointer", {nullptr, 4, 4, 12}));
  EXPECT_TRUE(refused("pitch is 11", {&kPixel, 4, 4, 11}));
  EXPECT_TRUE(refused("pitch is -12", {&kPixel, 4, 4, -12}));
}

}  // namespace
}  // namespace foveal::ir
