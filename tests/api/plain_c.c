#include "foveal/foveal.h"

/* Detects in a 64x64 RGB picture from C, and destroys the detector before its results. */
foveal_status detect_in_c(const char* model, size_t size, const uint8_t* rgb, foveal_results** results) {
  foveal_load_options load = FOVEAL_LOAD_OPTIONS_INIT;
  const foveal_detector_options detector_options = FOVEAL_DETECTOR_OPTIONS_INIT;
  const foveal_detect_options options = FOVEAL_DETECT_OPTIONS_INIT;
  foveal_frame frame = FOVEAL_FRAME_INIT;
  foveal_detector* detector = NULL;
  load.device = "cpu";
  frame.data = rgb;
  frame.width = frame.height = 64;
  foveal_status status = foveal_detector_load_bytes(model, size, &load, &detector_options, &detector);
  if (status == FOVEAL_OK) status = foveal_detector_detect(detector, &frame, 1, &options, results);
  foveal_detector_destroy(detector);
  return status;
}
