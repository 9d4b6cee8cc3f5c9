#pragma once

#include "video/module.h"

namespace foveal::video::ffmpeg {

/// `options` outlives the connection.
std::unique_ptr<Connection> connect(const Address& address, const ReaderOptions& options, Interruption interrupted);

}  // namespace foveal::video::ffmpeg
