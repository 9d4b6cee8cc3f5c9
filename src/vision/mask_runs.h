#pragma once

#include <optional>

#include "image/shapes.h"
#include "ir/portable/masks.h"

namespace foveal::vision {

/// From the bits of a region of the network's input to a mask of the frame. Each pixel takes the bit under its centre.
/// Nothing where no bit is set.
std::optional<image::Mask> mask_in_frame(const uint32_t* words, const portable::MaskRegion& region,
                                         const portable::BackMap& back);

}  // namespace foveal::vision
