#include "video/ffmpeg/av.h"
#include "video/ffmpeg/connection.h"
#include "video/ffmpeg/encoder.h"
#include "video/ffmpeg/log.h"

#ifdef _WIN32
#define FOVEAL_MODULE_EXPORT __declspec(dllexport)
#else
#define FOVEAL_MODULE_EXPORT __attribute__((visibility("default")))
#endif

/// The module's only export.
extern "C" FOVEAL_MODULE_EXPORT const foveal::video::Module* foveal_ffmpeg_module() {
  using namespace foveal::video;
  static constexpr Module kModule = {FOVEAL_VERSION, ffmpeg::connect, ffmpeg::create};
  ffmpeg::Log::install();
  avformat_network_init();
  return &kModule;
}
