/* Detectors: pixels to boxes. */
#ifndef FOVEAL_C_DETECTOR_H
#define FOVEAL_C_DETECTOR_H

#include "foveal/c/frame.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct foveal_detector_options {
  size_t struct_size;
  const char* family;        /* as --family: "yolov8", "end2end-pose", "detr"...; NULL recognises it */
  const char* const* labels; /* one per class; none takes the file's own, or else the class numbers */
  size_t label_count;
  foveal_channel_order channel_order; /* what the network expects, where that is not its family's */
  int32_t max_detections;             /* the most per frame that a call can give */
  const foveal_input_options* input;  /* NULL takes the family's */
} foveal_detector_options;
#define FOVEAL_DETECTOR_OPTIONS_INIT \
  { sizeof(foveal_detector_options), NULL, NULL, 0, FOVEAL_CHANNELS_AUTO, 300, NULL }

/* These may change from call to call without compiling anything. */
typedef struct foveal_detect_options {
  size_t struct_size;
  float confidence;       /* a detection's score is strictly above this */
  float iou;              /* -1: the family's own */
  int32_t max_detections; /* 0: the detector's own */
  int32_t reserved;       /* 0 */
  const int32_t* classes; /* the classes to keep; none keeps all */
  size_t class_count;
} foveal_detect_options;
#define FOVEAL_DETECT_OPTIONS_INIT \
  { sizeof(foveal_detect_options), 0.25F, -1.0F, 0, 0, NULL, 0 }

typedef struct foveal_detection {
  int32_t class_id;
  float score;
  float box[4]; /* x1, y1, x2, y2 in the frame's pixels */
  const char* label;
} foveal_detection;

typedef struct foveal_keypoint {
  float x;
  float y;
  float score; /* that it is visible; 1 where the model gives none */
} foveal_keypoint;

/* What a detection has besides its box, in the frame's pixels. What the model does not give is zero. */
typedef struct foveal_details {
  size_t struct_size;
  /* COCO's run-length form: down each column from the left, how many pixels are outside, how many inside, and so on. */
  const uint32_t* mask_runs;
  size_t mask_run_count;
  int32_t mask_width; /* the frame's */
  int32_t mask_height;
  const foveal_keypoint* keypoints;
  size_t keypoint_count;
  int32_t rotated; /* 1 where the rest is set; the detection's box is then the upright one around it */
  float centre[2];
  float size[2];
  float angle;      /* in radians, from the x axis to the width, clockwise on the picture */
  float corners[8]; /* x and y of each, in order around the box */
} foveal_details;
#define FOVEAL_DETAILS_INIT                                                     \
  {                                                                             \
    sizeof(foveal_details), NULL, 0, 0, 0, NULL, 0, 0, {0, 0}, {0, 0}, 0, { 0 } \
  }

/* What a call found. It owns what it returns, and later calls leave it unchanged. */
typedef struct foveal_results foveal_results;

FOVEAL_API void foveal_results_destroy(foveal_results* results);
FOVEAL_API size_t foveal_results_frame_count(const foveal_results* results);
/* Best first. There are none for a frame beyond the count. */
FOVEAL_API const foveal_detection* foveal_results_detections(const foveal_results* results, size_t frame,
                                                             size_t* count);
/* Of a frame's `index`-th detection. `details` starts from FOVEAL_DETAILS_INIT, and then points into the results. */
FOVEAL_API foveal_status foveal_results_details(const foveal_results* results, size_t frame, size_t index,
                                                foveal_details* details);
/* 1 where a limit left out a box that would have been reported, or else 0. */
FOVEAL_API int32_t foveal_results_truncated(const foveal_results* results, size_t frame);

/* A model with resizing and NMS in its plan. Threads may share it. What it returns lives as long as the handle. */
typedef struct foveal_detector foveal_detector;

FOVEAL_API foveal_status foveal_detector_load(const char* path, const foveal_load_options* load,
                                              const foveal_detector_options* options, foveal_detector** detector);
FOVEAL_API foveal_status foveal_detector_load_bytes(const void* bytes, size_t size, const foveal_load_options* load,
                                                    const foveal_detector_options* options, foveal_detector** detector);
FOVEAL_API void foveal_detector_destroy(foveal_detector* detector);

FOVEAL_API const char* foveal_detector_device(const foveal_detector* detector);
FOVEAL_API foveal_precision foveal_detector_precision(const foveal_detector* detector);
FOVEAL_API const char* foveal_detector_family(const foveal_detector* detector);
/* "detect", "segment", "pose" or "obb". */
FOVEAL_API const char* foveal_detector_task(const foveal_detector* detector);
FOVEAL_API int32_t foveal_detector_batch(const foveal_detector* detector);
/* By class number. */
FOVEAL_API const char* const* foveal_detector_labels(const foveal_detector* detector, size_t* count);

/* Takes any number of frames, a batch at a time, and returns when it is done. */
FOVEAL_API foveal_status foveal_detector_detect(const foveal_detector* detector, const foveal_frame* frames,
                                                size_t count, const foveal_detect_options* options,
                                                foveal_results** results);

/* One call of a detector in flight, to overlap with other work or order on a stream. One thread at a time may use it.
 */
typedef struct foveal_detector_context foveal_detector_context;

FOVEAL_API foveal_status foveal_detector_context_create(const foveal_detector* detector,
                                                        foveal_detector_context** context);
/* Waits for a call in flight. */
FOVEAL_API void foveal_detector_context_destroy(foveal_detector_context* context);

/* Starts a call on at most a batch of frames. Their pixels must stay valid and unchanged until the wait. */
FOVEAL_API foveal_status foveal_detector_context_enqueue(foveal_detector_context* context, const foveal_frame* frames,
                                                         size_t count, const foveal_detect_options* options);
FOVEAL_API foveal_status foveal_detector_context_enqueue_on(foveal_detector_context* context,
                                                            const foveal_frame* frames, size_t count,
                                                            const foveal_detect_options* options, void* stream);
FOVEAL_API foveal_status foveal_detector_context_wait(foveal_detector_context* context, foveal_results** results);
/* As foveal_context_when_done. */
FOVEAL_API foveal_status foveal_detector_context_when_done(foveal_detector_context* context, foveal_callback done,
                                                           void* user);

/* One frame's boxes alone, in two calls that leave nothing to destroy. The first creates a context and enqueues. */
FOVEAL_API foveal_status foveal_detector_begin(const foveal_detector* detector, const foveal_frame* frame,
                                               const foveal_detect_options* options, foveal_detector_context** context);
/* Waits, then destroys `*context` and makes it NULL, whatever the status. The best `*count` boxes go to `detections`,
 * which has room for `capacity`; their labels are the detector's. `*truncated`, unless NULL, counts that limit too. */
FOVEAL_API foveal_status foveal_detector_end(foveal_detector_context** context, foveal_detection* detections,
                                             size_t capacity, size_t* count, int32_t* truncated);

#ifdef __cplusplus
}
#endif

#endif
