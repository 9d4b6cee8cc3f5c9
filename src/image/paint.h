// Painting on a picture. Whatever lies outside it, or is not finite, is left out.
#pragma once

#include <span>

#include "image/image.h"
#include "image/shapes.h"

namespace foveal::image {

using Colour = std::array<uint8_t, 3>;

/// With round ends and smooth edges; from a point to itself it is a disc.
void paint_line(Image& image, std::array<float, 2> from, std::array<float, 2> to, float thickness, Colour colour);
/// The picture shows through. The mask has the picture's size.
void paint_mask(Image& image, const Mask& mask, Colour colour);
/// Those that are likely visible, and between 17 of them the limbs of COCO's people.
void paint_keypoints(Image& image, std::span<const Keypoint> points, float thickness, Colour colour);

}  // namespace foveal::image
