// Coefficients and prototypes are whole and the scales are powers of two, so every sum and blend is exact.
#include "ir/portable/masks.h"

#include "backend/harness.h"
#include "ir/evaluate.h"

namespace foveal::test {
namespace {

TEST_P(Backend, MasksOfTheRowsThatWereFound) {
  constexpr int64_t kCapacity = 7;
  const std::vector<int64_t> counts = {kCapacity, 0, 2};
  for (const auto& [scale, depth] : {std::pair(4, 8), std::pair(1, 3)}) {
    const portable::MaskAxis across{148, 148 / scale};
    const portable::MaskAxis down{84, 84 / scale};
    Cases cases(1);
    const auto whole = [&](const Shape& shape) {
      Tensor tensor(DType::f32, shape);
      for (float& value : tensor.as<float>()) value = static_cast<float>(cases.random.integer(-4, 4));
      return tensor;
    };
    Tensor detections(DType::f32, {3, 1 + kCapacity, portable::kDetectionFloats});
    for (size_t n = 0; n < counts.size(); ++n)
      detections.set_real(detections.size() / 3 * static_cast<int64_t>(n), static_cast<float>(counts[n]));
    // Beyond the input, empty, inverted, one cell, in the last corner, and anywhere.
    std::vector<portable::Box> boxes = {
        {-9, -9, 999, 999}, {8, 8, 8, 50}, {60, 60, 20, 20}, {40, 40, 41, 41}, {143.5F, 79.5F, 148, 84}};
    while (std::ssize(boxes) < 3 * kCapacity) {
      const auto draw = [&](int64_t low, int64_t high) {
        return static_cast<float>(cases.random.integer(low, high)) / 3;
      };
      boxes.push_back({draw(0, 200), draw(0, 100), draw(220, 450), draw(120, 260)});
    }

    cases.begin(fmt::format("masks enlarged {} times", scale));
    const Tensor prototypes = whole({3, down.cells, across.cells, depth});
    const ir::Masks masks{cases.input(detections),
                          cases.input(Tensor::of(DType::f32, {3, kCapacity, 4}, boxes)),
                          cases.input(whole({3, kCapacity, depth})),
                          cases.input(prototypes),
                          down.pixels,
                          across.pixels};
    cases.expect(cases.build.masks(masks), kExact);
    Compiled compiled(*backend_, cases);
    Tensor actual = compiled.run(cases.inputs, {}, {memories().back()})[0];
    // What follows an image's masks is not written.
    for (size_t n = 0; n < counts.size(); ++n) {
      const auto room = static_cast<size_t>(actual.shape()[1]);
      size_t used = 0;
      for (const auto& box : std::span(boxes).subspan(n * kCapacity, static_cast<size_t>(counts[n]))) {
        used += static_cast<size_t>(mask_region(box, across, down).words());
      }
      std::ranges::fill(actual.as<int32_t>().subspan(n * room + used, room - used), 0);
    }
    compiled.compare({actual}, ir::evaluate(cases.graph, cases.inputs));

    cases.inputs.back().set_real(0, NAN);
    EXPECT_TRUE(compiled.numeric_error(cases.inputs));
  }
}

}  // namespace
}  // namespace foveal::test
