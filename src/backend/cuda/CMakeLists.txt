foveal_module(cuda foveal_ir foveal_gpu)

# The kernels' sources are embedded, for NVRTC to instantiate at run time.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/* ${PROJECT_SOURCE_DIR}/src/ir/portable/*)
add_custom_command(
  OUTPUT kernel_sources.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${kernel_sources}" -DOUTPUT=kernel_sources.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedKernels.cmake
  DEPENDS ${kernel_sources} EmbedKernels.cmake
  VERBATIM)
target_sources(foveal_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.cpp)
