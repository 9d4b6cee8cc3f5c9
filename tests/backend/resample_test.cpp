#include "backend/frames.h"
#include "backend/harness.h"
#include "backend/layers.h"
#include "ir/evaluate.h"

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
        Setup{3, {.fit = Fit::stretch, .mean = {123.7F, 116.3F, 103.5F}, .deviation = {58.4F, 57.1F, 57.4F}}}}) {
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
