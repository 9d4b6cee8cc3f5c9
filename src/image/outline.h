#pragma once

#include "image/shapes.h"

namespace foveal::image {

/// The corners of the polygon that runs along the pixels' edges round the mask's largest piece, clockwise. It includes
/// the piece's holes. Pixels that touch at a corner are one piece. An empty mask has none.
std::vector<std::array<int, 2>> outline_of(const Mask& mask);

}  // namespace foveal::image
