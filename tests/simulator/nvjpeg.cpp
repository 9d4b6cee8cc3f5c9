// nvJPEG's part: two JPEG engines, played by libjpeg with another inverse DCT than foveal's own decoder uses.
// A file that libjpeg complains of fails its whole batch, and leaves the pictures after it unwritten.
#include <cuda.h>

#define __CUDA_RUNTIME_API_H__
using cudaStream_t = CUstream;
#include <nvjpeg.h>

#include <csetjmp>
#include <cstdio>

// clang-format off
#include <jpeglib.h>
// clang-format on

struct nvjpegHandle {
  bool interpolates = false;
};

struct nvjpegJpegState {
  int batch = 0;  ///< 0 until it is initialised, and again after a failure
};

struct nvjpegJpegStream {};

namespace {

template <class T>
nvjpegStatus_t give(T* to, T value) {
  *to = value;
  return NVJPEG_STATUS_SUCCESS;
}

template <class T>
nvjpegStatus_t destroy(T* object) {
  delete object;
  return NVJPEG_STATUS_SUCCESS;
}

[[noreturn]] void give_up(j_common_ptr info) { std::longjmp(*static_cast<std::jmp_buf*>(info->client_data), 1); }

bool decode(const unsigned char* data, size_t size, const nvjpegImage_t& picture, bool interpolate) {
  std::jmp_buf landing;
  jpeg_error_mgr errors = {};
  jpeg_decompress_struct info = {};
  info.err = jpeg_std_error(&errors);
  info.client_data = &landing;
  errors.error_exit = errors.output_message = give_up;
  if (setjmp(landing) != 0) {
    jpeg_destroy_decompress(&info);
    return false;
  }
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, data, size);
  jpeg_read_header(&info, TRUE);
  info.out_color_space = JCS_RGB;
  info.dct_method = JDCT_FLOAT;
  info.do_fancy_upsampling = interpolate ? TRUE : FALSE;
  jpeg_start_decompress(&info);
  while (info.output_scanline < info.output_height) {
    JSAMPROW row = picture.channel[0] + info.output_scanline * picture.pitch[0];
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_destroy_decompress(&info);
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
nvjpegStatus_t nvjpegGetProperty(libraryPropertyType type, int* value) {
  return give(value, type == MAJOR_VERSION ? 13 : 0);
}

nvjpegStatus_t nvjpegCreateEx(nvjpegBackend_t backend, nvjpegDevAllocator_t*, nvjpegPinnedAllocator_t*, unsigned flags,
                              nvjpegHandle_t* handle) {
  if (backend != NVJPEG_BACKEND_HARDWARE) return NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED;
  return give(handle, new nvjpegHandle{(flags & (NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION)) != 0});
}
nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t handle) { return destroy(handle); }

nvjpegStatus_t nvjpegGetHardwareDecoderInfo(nvjpegHandle_t, unsigned* engines, unsigned* cores) {
  *engines = 2;
  return give(cores, 1U);
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t, nvjpegJpegState_t* state) {
  return give(state, new nvjpegJpegState);
}
nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t state) { return destroy(state); }
nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t, nvjpegJpegStream_t* stream) {
  return give(stream, new nvjpegJpegStream);
}
nvjpegStatus_t nvjpegJpegStreamDestroy(nvjpegJpegStream_t stream) { return destroy(stream); }

nvjpegStatus_t nvjpegJpegStreamParseHeader(nvjpegHandle_t, const unsigned char*, size_t, nvjpegJpegStream_t) {
  return NVJPEG_STATUS_SUCCESS;
}
nvjpegStatus_t nvjpegDecodeBatchedSupported(nvjpegHandle_t, nvjpegJpegStream_t, int* refused) {
  return give(refused, 0);
}

nvjpegStatus_t nvjpegDecodeBatchedPreAllocate(nvjpegHandle_t, nvjpegJpegState_t, int, int, int,
                                              nvjpegChromaSubsampling_t, nvjpegOutputFormat_t) {
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t, nvjpegJpegState_t state, int batch, int threads,
                                             nvjpegOutputFormat_t format) {
  if (batch < 1 || threads < 1 || format != NVJPEG_OUTPUT_RGBI) return NVJPEG_STATUS_INVALID_PARAMETER;
  return give(&state->batch, batch);
}

nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t handle, nvjpegJpegState_t state, const unsigned char* const* data,
                                   const size_t* sizes, nvjpegImage_t* pictures, cudaStream_t) {
  if (state->batch == 0) return NVJPEG_STATUS_NOT_INITIALIZED;
  for (int i = 0; i < state->batch; ++i) {
    if (!decode(data[i], sizes[i], pictures[i], handle->interpolates)) state->batch = 0;
  }
  return state->batch == 0 ? NVJPEG_STATUS_BAD_JPEG : NVJPEG_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
