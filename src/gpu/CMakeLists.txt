include(${PROJECT_SOURCE_DIR}/cmake/CudaHeaders.cmake)
foveal_module(gpu foveal_base foveal_cuda_headers)
