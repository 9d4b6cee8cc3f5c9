#include "backend/frames.h"
#include "backend/harness.h"
#include "backend/layers.h"
#include "ir/evaluate.h"
#include "support/errors.h"
#include "video/pixels.h"

namespace foveal::test {
namespace {

using enum PixelFormat;
using ir::Fit;

constexpr int64_t kBatch = 3;

/// One executor sees them all in turn: sizes, formats and the number of frames change from call to call.
const std::vector<std::vector<FrameSpec>>& calls() {
  static const std::vector<std::vector<FrameSpec>> specs = {
      {{1, 1}},
      {{641, 479, bgr, 5}, {37, 53, rgba}, {200, 31, grey, 3}},
      {{32738, 23}, {3, 2000, bgra, 8}},
      {{56, 40, bgr}, {112, 80, rgb, 1}, {28, 20, grey}},
      {{2, 3, bgra, 2}},
      {{641, 479, yuv, 3, kNv12}, {37, 53, yuv, 0, kI420}, {1, 1, yuv, 0, kP010}},
      {{168, 120, yuv, 88, kP010}, {45, 31, yuv, 2, kYuyv}, {61, 43, yuv, 1, kI444Of10}},
      {{75, 49, yuv, 1, kNv12, {true, true}},
       {49, 75, yuv, 0, kI410, {true, false, true}},
       {30, 9, yuv, 5, kI420, {false, true, true}}},
      {{75, 49, rgb, 0, {}, {true}}, {49, 75, bgr, 1, {}, {false, true}}, {30, 9, grey, 5, {}, {false, false, true}}},
      // Whole factors, at which an upload leaves out rows and columns.
      {{168, 120, bgr}, {224, 160, rgba, 4}, {280, 200, grey, 1}},
      {{336, 240, rgb, 2, {}, {false, true}},
       {168, 99, bgra, 0, {}, {false, true, true}},
       {224, 160, rgb, 0, {}, {true}}},
  };
  return specs;
}

void check_calls(const backend::Backend& backend, Cases& cases, const std::vector<Memory>& memories) {
  Compiled compiled(backend, cases);
  for (const Memory memory : memories) {
    for (const std::vector<FrameSpec>& specs : calls()) {
      SCOPED_TRACE(fmt::format("{} frames, the first {}x{}, in memory of kind {}", specs.size(), specs[0].width,
                               specs[0].height, static_cast<int>(memory)));
      const Frames frames(backend, cases.random, specs, memory);
      compiled.compare(compiled.run({}, {frames.placed()}, {memory}),
                       ir::evaluate(cases.graph, {}, {frames.on_host()}));
    }
  }
}

TEST_P(Backend, ResampleEveryFitAndFormat) {
  struct Setup {
    int64_t channels;
    ir::Resample resample;
  };
  for (const auto& [channels, resample] :
       {Setup{3, {.deviation = {255, 255, 255}}}, Setup{3, {.fit = Fit::top_left, .bgr = true}},
        Setup{1, {.fit = Fit::letterbox_fractional, .padding = 7}},
        Setup{3, {.fit = Fit::stretch, .mean = {123.7F, 116.3F, 103.5F}, .deviation = {58.4F, 57.1F, 57.4F}}},
        Setup{3, {.fit = Fit::crop, .crop_ratio = 0.875}}}) {
    Cases cases(1);
    cases.begin(fmt::format("fit {} to {} channels", static_cast<int>(resample.fit), channels));
    const ValueId image = cases.build.input("image", DType::f32, {kBatch, channels, 40, channels == 1 ? 45 : 56});
    const ValueId back_maps = cases.build.feed_from_frames(image, resample);
    // The bytes are exact. Their division may be a product with the reciprocal.
    cases.expect(image, roundings(3));
    cases.expect(back_maps, kExact);
    check_calls(*backend_, cases, memories());
  }
}

/// From a pageable frame of four times the size, of which an upload picks two rows and columns in four.
void check_quartering(const backend::Backend& backend, int width, int height) {
  Cases cases(1);
  const ValueId image = cases.build.input("image", DType::u8, {1, height, width, 3});
  cases.expect(cases.build.feed_from_frames(image, {.fit = Fit::stretch}), kExact);
  cases.expect(image, kExact);
  Compiled compiled(backend, cases);
  const Frames frames(backend, cases.random, {{4 * width, 4 * height, bgr, 3}});
  compiled.compare(compiled.run({}, {frames.placed()}), ir::evaluate(cases.graph, {}, {frames.on_host()}));
}

TEST_P(Backend, ResampleWherePickedPixelsFillSeveralUploads) { check_quartering(*backend_, 300, 310); }

TEST_P(Backend, HeavyResampleWhereThreadsShareThePickedPixels) { check_quartering(*backend_, 851, 830); }

TEST_P(Backend, ResampleAntialiased) {
  using enum ir::Filter;
  struct Setup {
    DType dtype;
    Shape shape;
    ir::Resample resample;
  };
  for (const auto& [dtype, shape, resample] :
       {Setup{DType::f32, {kBatch, 3, 19, 19}, {.fit = Fit::crop, .filter = antialias_cubic, .crop_ratio = 0.875}},
        Setup{DType::f32, {kBatch, 9, 35, 3}, {.fit = Fit::stretch, .bgr = true, .filter = antialias_linear}},
        Setup{DType::u8, {kBatch, 33, 18, 1}, {.fit = Fit::letterbox, .filter = antialias_linear}}}) {
    Cases cases(1);
    cases.begin(fmt::format("fit {} to {}", static_cast<int>(resample.fit), to_string(shape)));
    const ValueId image = cases.build.input("image", dtype, shape);
    cases.expect(cases.build.feed_from_frames(image, resample), kExact);
    cases.expect(image, kExact);
    check_calls(*backend_, cases, {Memory::host});
  }
}

/// What the evaluator's Resample makes of a frame, as the rows of a PixelBuffer. Bytes between them are 7.
std::vector<uint8_t> stretched(const FrameView& frame, const video::PixelBuffer& to) {
  std::vector<uint8_t> bytes(static_cast<size_t>(to.pitch * to.height), 7);
  const portable::FittedFrame fitted = ir::fit_frame(frame, Fit::stretch, to.width, to.height);
  const int blue_first = to.format == bgr || to.format == bgra ? 1 : 0;
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) {
      std::array<float, 4> values = {0, 0, 0, 255};
      portable::resample_pixel(fitted, {{}, {1, 1, 1}, 0, blue_first}, x, y, 3, values.data());
      std::copy_n(values.begin(), bytes_per_pixel(to.format),
                  bytes.begin() + y * to.pitch + int64_t{x} * bytes_per_pixel(to.format));
    }
  }
  return bytes;
}

TEST_P(Backend, PixelsOfEveryFormat) {
  Random random(1);
  const video::PixelCopier copier(GetParam().gpu ? std::optional(0) : std::nullopt);
  for (const std::vector<FrameSpec>& specs : calls()) {
    const Frames frames(*backend_, random, specs, GetParam().gpu ? Memory::device : Memory::host);
    for (size_t i = 0; i < specs.size(); ++i) {
      const FrameView& frame = frames.placed()[i];
      const bool own_size = frame.width * frame.height < 5000 && random.one_in(2);
      video::PixelBuffer to = {.width = own_size ? frame.width : static_cast<int>(random.integer(1, 90)),
                               .height = own_size ? frame.height : static_cast<int>(random.integer(1, 50)),
                               .format = static_cast<PixelFormat>(random.integer(0, 3))};
      to.pitch = int64_t{to.width} * bytes_per_pixel(to.format) + random.integer(0, 3);
      std::vector<uint8_t> bytes(static_cast<size_t>(to.pitch * to.height), 7);
      to.data = bytes.data();
      copier.copy(frame, to);
      EXPECT_EQ(bytes, stretched(frames.on_host()[i], to)) << frame.width << "x" << frame.height;
    }
  }
}

TEST_P(Backend, PixelsRefuseWhatCannotBeRead) {
  Random random(1);
  const Frames frames(*backend_, random, {{8, 8, yuv, 0, kP010}});
  std::array<uint8_t, 12> bytes{};
  const auto refused = [&](std::string_view words, void (*spoil)(FrameView&, video::PixelBuffer&)) {
    FrameView frame = frames.on_host()[0];
    video::PixelBuffer to = {bytes.data(), 2, 2, 6};
    spoil(frame, to);
    return fails(ErrorKind::usage, words, [&] { video::PixelCopier().copy(frame, to); });
  };
  EXPECT_TRUE(refused("chroma planes", [](FrameView& frame, video::PixelBuffer&) { frame.yuv.cr = nullptr; }));
  EXPECT_TRUE(refused("chroma pitch", [](FrameView& frame, video::PixelBuffer&) { frame.yuv.chroma_pitch = 12; }));
  EXPECT_TRUE(refused("even addresses", [](FrameView& frame, video::PixelBuffer&) { ++frame.yuv.cb; }));
  EXPECT_TRUE(refused("8 to 16 bits", [](FrameView& frame, video::PixelBuffer&) { frame.yuv.bits = 17; }));
  EXPECT_TRUE(refused("no GPU", [](FrameView& frame, video::PixelBuffer&) { frame.memory = Memory::device; }));
  EXPECT_TRUE(refused("pitch is 5", [](FrameView&, video::PixelBuffer& to) { to.pitch = 5; }));
  EXPECT_TRUE(refused("0x2", [](FrameView&, video::PixelBuffer& to) { to.width = 0; }));
}

TEST_P(Convolution, StemFedByFrames) {
  Cases cases(1);
  Layers layers(cases, "stem");
  const ValueId image = cases.build.input("image", DType::f32, {kBatch, 3, 40, 56});
  layers.expect(layers.conv(layers.conv(image, 16, square(3, 2), Activation::silu), 8, square(1)));
  cases.build.feed_from_frames(image, {.mean = {128, 128, 128}, .deviation = {64, 64, 64}});
  check_calls(*backend_, cases, {Memory::host});
}

}  // namespace
}  // namespace foveal::test
