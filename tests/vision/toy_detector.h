// Detectors small enough to know their answers: the rows are given, and the picture only scales the scores.
#pragma once

#include "import/writer/model_writer.h"
#include "vision/detector.h"

namespace foveal::test {

constexpr int64_t kSide = 32;
/// The cells of strides 8, 16 and 32 on that side.
constexpr int64_t kCells = 21;

/// Adds "output" = rows + scaled * (the brightest value in the first channel of "images").
inline ModelWriter with_rows(ModelWriter model, const Tensor& rows, const Tensor& scaled, DType dtype = DType::f32) {
  return model.weight("rows", rows)
      .weight("scaled", scaled)
      .weight("first", list({0}))
      .node("Cast", {"images"}, {"reals"}, {{"to", 1}})
      .node("Gather", {"reals", "first"}, {"channel"}, {{"axis", 1}})
      .node("ReduceMax", {"channel"}, {"brightest"}, {{"axes", Ints{2}}, {"keepdims", 0}})
      .node("ReduceMax", {"brightest"}, {"level"}, {{"axes", Ints{2}}})
      .node("Mul", {"scaled", "level"}, {"varying"})
      .node("Add", {"rows", "varying"}, {"output"})
      .output("output", dtype);
}

inline ModelWriter image_model(DType dtype = DType::f32) {
  return ModelWriter().input("images", {1, 3, kSide, kSide}, dtype);
}

inline ModelWriter with_output_of(const Shape& shape, const ModelWriter& model = image_model()) {
  return with_rows(model, Tensor(DType::f32, shape), Tensor(DType::f32, shape));
}

/// YOLOX's kind of head, where each anchor's row comes straight from a convolution: `bias`, at the stride of 32.
inline ModelWriter undecoded_model(const std::vector<float>& bias, const std::string& last = "Identity") {
  const int64_t row = std::ssize(bias);
  ModelWriter model = image_model().weight("flat", list({1, row, -1}));
  for (const int64_t stride : {8, 16, 32}) {
    const std::string level = std::to_string(stride);
    model.weight("w" + level, Tensor(DType::f32, {row, 3, 1, 1}))
        .weight("b" + level, stride == 32 ? reals({row}, bias) : Tensor(DType::f32, {row}))
        .node("Conv", {"images", "w" + level, "b" + level}, {"grid" + level}, {{"strides", Ints{stride, stride}}})
        .node("Reshape", {"grid" + level, "flat"}, {level});
  }
  return model.node("Concat", {"8", "16", "32"}, {"all"}, {{"axis", 2}})
      .node("Transpose", {"all"}, {"rows"}, {{"perm", Ints{0, 2, 1}}})
      .node(last, {"rows"}, {"output"})
      .output("output");
}

inline vision::Detector load(const ModelWriter& model, vision::DetectorOptions options = {}) {
  options.load.device = "cpu";
  return {model.file(), options};
}

}  // namespace foveal::test
