/* foveal's C API. docs/library.md is its guide, and foveal.hpp wraps it for C++.
 *
 * - A function that can fail returns a foveal_status; foveal_last_error() then gives the cause and the remedy.
 * - Text and paths are UTF-8. Nothing that an argument points to is kept after the call, unless its comment says so.
 * - A handle that a function gives is the caller's to destroy, in any order. On failure it is set to NULL.
 *   Destroying NULL does nothing. A function that returns no status needs a valid handle.
 * - Structs that begin with `struct_size` may grow at the end. Start from their _INIT macro; options may also be NULL.
 */
#ifndef FOVEAL_FOVEAL_H
#define FOVEAL_FOVEAL_H

/* NOLINTBEGIN(modernize-deprecated-headers) */
#include <stddef.h>
#include <stdint.h>
/* NOLINTEND(modernize-deprecated-headers) */

#if defined(__GNUC__)
#define FOVEAL_API __attribute__((visibility("default")))
#else
#define FOVEAL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef int32_t foveal_status;
enum {
  FOVEAL_OK = 0,
  FOVEAL_ERROR_MODEL = 1,   /* the model is damaged or uses something unsupported */
  FOVEAL_ERROR_USAGE = 2,   /* a wrong call: options, names, shapes, types */
  FOVEAL_ERROR_DEVICE = 3,  /* the device is absent or unusable */
  FOVEAL_ERROR_SOURCE = 4,  /* an image cannot be read or written */
  FOVEAL_ERROR_NUMERIC = 5, /* a call overflowed FP16 or produced NaN */
  FOVEAL_ERROR_MEMORY = 6,  /* the host is out of memory */
  FOVEAL_ERROR_INTERNAL = 7 /* a bug in foveal */
};

/* The message of this thread's last failure, valid until its next. */
FOVEAL_API const char* foveal_last_error(void);
/* Such as "0.1.0". */
FOVEAL_API const char* foveal_version(void);

/* ---- Tensors ---- */

typedef int32_t foveal_dtype;
enum { FOVEAL_FLOAT32, FOVEAL_FLOAT16, FOVEAL_INT64, FOVEAL_INT32, FOVEAL_INT8, FOVEAL_UINT8, FOVEAL_BOOL };

/* Pinned memory is page-locked by CUDA. Device memory belongs to the primary context of the model's GPU. */
typedef int32_t foveal_memory;
enum { FOVEAL_MEMORY_HOST, FOVEAL_MEMORY_PINNED, FOVEAL_MEMORY_DEVICE };

/* A dense row-major tensor in the caller's memory. */
typedef struct foveal_tensor {
  size_t struct_size;
  void* data;
  foveal_dtype dtype;
  foveal_memory memory;
  const int64_t* shape;
  size_t rank;
} foveal_tensor;
#define FOVEAL_TENSOR_INIT \
  { sizeof(foveal_tensor), NULL, FOVEAL_FLOAT32, FOVEAL_MEMORY_HOST, NULL, 0 }

typedef struct foveal_tensor_info {
  const char* name;
  foveal_dtype dtype;
  const int64_t* shape;
  size_t rank;
} foveal_tensor_info;

typedef struct foveal_input_shape {
  const char* name;
  const int64_t* shape;
  size_t rank;
} foveal_input_shape;

/* ---- Loading ---- */

typedef int32_t foveal_precision;
enum { FOVEAL_PRECISION_AUTO, FOVEAL_PRECISION_FP32, FOVEAL_PRECISION_FP16, FOVEAL_PRECISION_BF16 };

typedef int32_t foveal_wait;
enum { FOVEAL_WAIT_SLEEP, FOVEAL_WAIT_SPIN };

/* `total` is 0 for a notice, which stands alone. It must not call foveal. */
typedef void (*foveal_progress)(void* user, const char* message, int32_t done, int32_t total);

/* The contents of a file that a model needs: external data, by the location that the model gives, or a NAME.caffemodel
 * for the text of its .prototxt. */
typedef struct foveal_data_file {
  const char* name;
  const void* bytes;
  size_t size;
} foveal_data_file;

typedef struct foveal_load_options {
  size_t struct_size;
  const char* device; /* "auto" or NULL, "cpu", "cuda" or "cuda:N" */
  foveal_precision precision;
  int32_t batch;                    /* 0 leaves a static batch as it is and makes a dynamic one 1 */
  const foveal_input_shape* shapes; /* for inputs with other dynamic extents */
  size_t shape_count;
  int32_t threads; /* 0: the cores that the process may use */
  int32_t tune;    /* 0 takes the cost model's GPU kernels without timing them */
  foveal_wait wait;
  int32_t reserved;      /* 0 */
  const char* cache_dir; /* NULL: the user's own */
  /* Both are kept while the model or a context of it lives: shapes that compile later report here too. */
  foveal_progress progress;
  void* progress_user;
  const foveal_data_file* data_files; /* only for a model that is loaded from bytes */
  size_t data_file_count;
} foveal_load_options;
#define FOVEAL_LOAD_OPTIONS_INIT                                                                                  \
  {                                                                                                               \
    sizeof(foveal_load_options), NULL, FOVEAL_PRECISION_AUTO, 0, NULL, 0, 0, 1, FOVEAL_WAIT_SLEEP, 0, NULL, NULL, \
        NULL, NULL, 0                                                                                             \
  }

/* ---- Models: tensors to tensors ---- */

/* Compiled and warm on its device. Threads may share it. What it returns lives as long as the handle. */
typedef struct foveal_model foveal_model;

FOVEAL_API foveal_status foveal_model_load(const char* path, const foveal_load_options* options, foveal_model** model);
/* Weights that lie in other files come in the options' `data_files`. */
FOVEAL_API foveal_status foveal_model_load_bytes(const void* bytes, size_t size, const foveal_load_options* options,
                                                 foveal_model** model);
FOVEAL_API void foveal_model_destroy(foveal_model* model);

/* "cpu" or "cuda:N": where every operation runs. */
FOVEAL_API const char* foveal_model_device(const foveal_model* model);
/* Never FOVEAL_PRECISION_AUTO. */
FOVEAL_API foveal_precision foveal_model_precision(const foveal_model* model);
/* With the shapes that the model was loaded with. */
FOVEAL_API const foveal_tensor_info* foveal_model_inputs(const foveal_model* model, size_t* count);
FOVEAL_API const foveal_tensor_info* foveal_model_outputs(const foveal_model* model, size_t* count);
/* Compiles for other input shapes now, instead of in their first call. */
FOVEAL_API foveal_status foveal_model_prepare(const foveal_model* model, const foveal_input_shape* shapes,
                                              size_t count);

/* One call in flight, with its bindings and memory. One thread at a time may use it. */
typedef struct foveal_context foveal_context;

FOVEAL_API foveal_status foveal_context_create(const foveal_model* model, foveal_context** context);
/* Waits for a call in flight. */
FOVEAL_API void foveal_context_destroy(foveal_context* context);

/* Binds an input or an output until it is bound again. Its data must stay valid, and the caller leave it alone, from
 * each enqueue until the wait. An output that is never bound goes to host memory of the context's own. */
FOVEAL_API foveal_status foveal_context_bind(foveal_context* context, const char* name, const foveal_tensor* tensor);
/* Describes an output for the inputs as they are bound now, compiling for their shapes if need be. `data` gets the
 * context's own memory for it, which a call fills, or NULL if it is bound. Either pointer may be NULL. What they get is
 * valid until an input is bound with another shape. */
FOVEAL_API foveal_status foveal_context_output(foveal_context* context, size_t index, foveal_tensor_info* info,
                                               const void** data);
/* Starts a call on the context's own stream. */
FOVEAL_API foveal_status foveal_context_enqueue(foveal_context* context);
/* Starts a call in order on a cudaStream_t or CUstream. NULL is CUDA's default stream. */
FOVEAL_API foveal_status foveal_context_enqueue_on(foveal_context* context, void* stream);
/* Returns when the outputs are in place, or with the call's error. */
FOVEAL_API foveal_status foveal_context_wait(foveal_context* context);

/* ---- Detectors: pixels to boxes ---- */

/* Interleaved 8-bit samples. Alpha is ignored. */
typedef int32_t foveal_pixel_format;
enum { FOVEAL_PIXEL_RGB, FOVEAL_PIXEL_BGR, FOVEAL_PIXEL_RGBA, FOVEAL_PIXEL_BGRA, FOVEAL_PIXEL_GREY };

/* An upright picture of any size in the caller's memory. */
typedef struct foveal_frame {
  size_t struct_size;
  const void* data;
  int32_t width;
  int32_t height;
  int64_t pitch; /* bytes from one row to the next; 0 where there is no gap */
  foveal_pixel_format format;
  foveal_memory memory;
  void* ready; /* for a device frame: a cudaEvent_t or CUevent that the GPU waits for, or NULL */
} foveal_frame;
#define FOVEAL_FRAME_INIT \
  { sizeof(foveal_frame), NULL, 0, 0, 0, FOVEAL_PIXEL_RGB, FOVEAL_MEMORY_HOST, NULL }

typedef int32_t foveal_channel_order;
enum { FOVEAL_CHANNELS_AUTO, FOVEAL_CHANNELS_RGB, FOVEAL_CHANNELS_BGR };

typedef int32_t foveal_fit;
enum { FOVEAL_FIT_AUTO, FOVEAL_FIT_LETTERBOX, FOVEAL_FIT_TOP_LEFT, FOVEAL_FIT_STRETCH, FOVEAL_FIT_CROP };

/* OpenCV's INTER_LINEAR, and Pillow's BILINEAR and BICUBIC. */
typedef int32_t foveal_filter;
enum { FOVEAL_FILTER_AUTO, FOVEAL_FILTER_LINEAR, FOVEAL_FILTER_ANTIALIAS_LINEAR, FOVEAL_FILTER_ANTIALIAS_CUBIC };

/* How frames are prepared for a network. What is 0 or NULL is as its family has it. */
typedef struct foveal_input_options {
  size_t struct_size;
  foveal_fit fit;
  foveal_filter filter;
  double crop_ratio; /* the part of the short side that a crop keeps */
  /* Three each, in the order of the network's channels. It gets (level - mean) / deviation, for levels of 0 to 255. */
  const float* mean;
  const float* deviation;
} foveal_input_options;
#define FOVEAL_INPUT_OPTIONS_INIT \
  { sizeof(foveal_input_options), FOVEAL_FIT_AUTO, FOVEAL_FILTER_AUTO, 0, NULL, NULL }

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

/* ---- Classifiers: pixels to their best classes ---- */

typedef struct foveal_classifier_options {
  size_t struct_size;
  const char* family;        /* as for `foveal classify --family`; NULL recognises it */
  const char* const* labels; /* one per class; none takes the file's own, or else the class numbers */
  size_t label_count;
  foveal_channel_order channel_order; /* what the network expects, where that is not its family's */
  int32_t top;                        /* how many classes a frame gets, if the model has so many */
  const foveal_input_options* input;
} foveal_classifier_options;
#define FOVEAL_CLASSIFIER_OPTIONS_INIT \
  { sizeof(foveal_classifier_options), NULL, NULL, 0, FOVEAL_CHANNELS_AUTO, 5, NULL }

typedef struct foveal_class {
  int32_t class_id;
  float score;       /* a probability */
  const char* label; /* lives as long as the classifier or a context of it */
} foveal_class;

/* A model with resizing, softmax and ranking in its plan. Threads may share it. */
typedef struct foveal_classifier foveal_classifier;

/* Where the file does not state how its input is prepared, a notice to `progress` says what was chosen. */
FOVEAL_API foveal_status foveal_classifier_load(const char* path, const foveal_load_options* load,
                                                const foveal_classifier_options* options,
                                                foveal_classifier** classifier);
FOVEAL_API foveal_status foveal_classifier_load_bytes(const void* bytes, size_t size, const foveal_load_options* load,
                                                      const foveal_classifier_options* options,
                                                      foveal_classifier** classifier);
FOVEAL_API void foveal_classifier_destroy(foveal_classifier* classifier);

/* What these return lives as long as the handle. */
FOVEAL_API const char* foveal_classifier_device(const foveal_classifier* classifier);
FOVEAL_API foveal_precision foveal_classifier_precision(const foveal_classifier* classifier);
FOVEAL_API const char* foveal_classifier_family(const foveal_classifier* classifier);
FOVEAL_API int32_t foveal_classifier_batch(const foveal_classifier* classifier);
/* How many classes each frame gets: never more than the options' `top`. */
FOVEAL_API int32_t foveal_classifier_top(const foveal_classifier* classifier);
FOVEAL_API const char* const* foveal_classifier_labels(const foveal_classifier* classifier, size_t* count);

/* Takes any number of frames, a batch at a time. `classes` gets foveal_classifier_top() for each, best first. */
FOVEAL_API foveal_status foveal_classifier_classify(const foveal_classifier* classifier, const foveal_frame* frames,
                                                    size_t count, foveal_class* classes);

/* One call in flight, as with a foveal_detector_context. */
typedef struct foveal_classifier_context foveal_classifier_context;

FOVEAL_API foveal_status foveal_classifier_context_create(const foveal_classifier* classifier,
                                                          foveal_classifier_context** context);
FOVEAL_API void foveal_classifier_context_destroy(foveal_classifier_context* context);
FOVEAL_API foveal_status foveal_classifier_context_enqueue(foveal_classifier_context* context,
                                                           const foveal_frame* frames, size_t count);
FOVEAL_API foveal_status foveal_classifier_context_enqueue_on(foveal_classifier_context* context,
                                                              const foveal_frame* frames, size_t count, void* stream);
FOVEAL_API foveal_status foveal_classifier_context_wait(foveal_classifier_context* context, foveal_class* classes);

/* ---- Images ---- */

/* A decoded JPEG or PNG, turned upright. */
typedef struct foveal_image foveal_image;

FOVEAL_API foveal_status foveal_image_load(const char* path, foveal_image** image);
FOVEAL_API foveal_status foveal_image_load_bytes(const void* bytes, size_t size, foveal_image** image);
FOVEAL_API void foveal_image_destroy(foveal_image* image);

/* Describes the pixels, which live as long as the image. `frame` starts from FOVEAL_FRAME_INIT. */
FOVEAL_API foveal_status foveal_image_frame(const foveal_image* image, foveal_frame* frame);
FOVEAL_API foveal_status foveal_image_draw(foveal_image* image, const foveal_detection* detections, size_t count);
/* The same with `details` for each detection, or NULL. A mask must have the image's size. */
FOVEAL_API foveal_status foveal_image_draw_details(foveal_image* image, const foveal_detection* detections,
                                                   const foveal_details* details, size_t count);
/* The name ends in .jpg, .jpeg or .png. */
FOVEAL_API foveal_status foveal_image_save(const foveal_image* image, const char* path);

#ifdef __cplusplus
}
#endif

#endif
