#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "foveal/foveal.hpp"

namespace foveal::test {

constexpr int kSide = 64;

/// An ONNX detector from `input`, Nx3x64x64, to `output`, Nx7x64, in YOLOv8's layout. Each 8x8 cell has a box, scored
/// by how red, green or blue the cell is.
const std::string& colour_model();
/// A classifier of the same input, whose logits are the means of its channels. It says nothing about itself.
const std::string& tint_model();
/// For another task the last field is 1: an angle, the y of a keypoint at x = 0, or the weight of a mask of what is
/// lit.
std::string colour_model(const std::string& task);

/// Black RGB pixels of that size, with the cell in a column of the top row painted in one channel.
std::vector<uint8_t> painted(int column, int channel);
/// The same as the model's input.
std::vector<float> painted_tensor(int column, int channel);

inline FrameView view_of(const std::vector<uint8_t>& rgb) {
  return FrameView::on_host(rgb.data(), kSide, kSide, PixelFormat::rgb);
}
/// Such as "red@16 blue@8": each label, and its box's left edge.
std::string summary(const std::vector<Detection>& detections);

}  // namespace foveal::test
