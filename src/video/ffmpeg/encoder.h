#pragma once

#include "video/module.h"

namespace foveal::video::ffmpeg {

std::unique_ptr<Encoder> create(const std::filesystem::path& path, const char* container, double frame_rate);

}  // namespace foveal::video::ffmpeg
