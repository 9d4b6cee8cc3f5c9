// FFmpeg will not load a driver that lacks any of these, though decoding calls none of them.
constexpr int kNotSupported = 801;

#define X(function) \
  extern "C" __attribute__((weak)) int function() { return kNotSupported; }

// clang-format off
X(cuDeviceComputeCapability) X(cuCtxCreate_v2) X(cuCtxSetLimit) X(cuCtxDestroy_v2) X(cuMemAllocPitch_v2)
X(cuMemAllocManaged) X(cuMemsetD8Async) X(cuMemcpy) X(cuMemcpy2D_v2) X(cuMemcpyHtoD_v2) X(cuMemcpyDtoH_v2)
X(cuMemcpyDtoD_v2) X(cuCtxGetDevice) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxSetFlags)
X(cuDevicePrimaryCtxGetState) X(cuDevicePrimaryCtxReset) X(cuStreamQuery) X(cuStreamAddCallback) X(cuLinkCreate)
X(cuLinkAddData) X(cuLinkComplete) X(cuLinkDestroy) X(cuModuleGetGlobal) X(cuTexObjectCreate) X(cuTexObjectDestroy)
X(cuGLGetDevices_v2) X(cuGraphicsGLRegisterImage) X(cuGraphicsUnregisterResource) X(cuGraphicsMapResources)
X(cuGraphicsUnmapResources) X(cuGraphicsSubResourceGetMappedArray) X(cuGraphicsResourceGetMappedPointer_v2)
X(cuArray3DCreate_v2) X(cuArrayDestroy) X(cuvidGetDecodeStatus) X(cuvidReconfigureDecoder) X(cuvidCtxLockCreate)
X(cuvidCtxLockDestroy) X(cuvidCtxLock) X(cuvidCtxUnlock) X(cuvidCreateVideoSource) X(cuvidCreateVideoSourceW)
X(cuvidDestroyVideoSource) X(cuvidSetVideoSourceState) X(cuvidGetVideoSourceState) X(cuvidGetSourceVideoFormat)
X(cuvidGetSourceAudioFormat) X(cuvidCreateVideoParser) X(cuvidParseVideoData) X(cuvidDestroyVideoParser)
X(cuCtxGetCurrent) X(cuDeviceGetUuid)
    // clang-format on
