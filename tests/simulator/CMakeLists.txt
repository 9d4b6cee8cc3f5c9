# One library plays the driver, NVRTC and nvJPEG. scripts/simulate runs a program against it.
find_package(Boost CONFIG QUIET COMPONENTS context)
if(NOT TARGET Boost::context OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

find_package(JPEG REQUIRED)

# The kernels need _Float16, which Clang has on x86-64 from 15 on.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 15)
  find_program(kernel_compiler g++ REQUIRED NO_CACHE)
else()
  set(kernel_compiler ${CMAKE_CXX_COMPILER})
endif()

add_library(simulator SHARED cupti.cpp driver.cpp nvjpeg.cpp nvrtc.cpp threads.cpp)
target_include_directories(simulator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulator PRIVATE foveal_base foveal_nvjpeg_header Boost::context JPEG::JPEG)
target_compile_definitions(simulator PRIVATE SIMULATOR_COMPILER="${kernel_compiler}"
                                             SIMULATOR_PROJECT="${PROJECT_SOURCE_DIR}")
set_target_properties(simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator)

add_library(simulated_nvml SHARED nvml.cpp)
set_target_properties(simulated_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 CXX_VISIBILITY_PRESET default
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator)
add_dependencies(simulator simulated_nvml)

# These need no kernels, so they are quick enough for every run.
add_test(NAME simulated_jpeg_engines COMMAND test_image --gtest_filter=GpuJpeg.* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(simulated_jpeg_engines PROPERTIES
  ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulator>;FOVEAL_NVJPEG=$<TARGET_FILE:simulator>")

# Under another name it plays NVDEC too.
find_path(FOVEAL_NVCODEC_DIR ffnvcodec/dynlink_cuviddec.h)
if(FOVEAL_NVCODEC_DIR)
  target_sources(simulator PRIVATE nvdec.cpp unused.cpp)
  target_include_directories(simulator SYSTEM PRIVATE ${FOVEAL_NVCODEC_DIR})
  add_custom_command(TARGET simulator POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${PROJECT_BINARY_DIR}/simulator/libnvcuvid.so.1)
endif()
