# One library plays both the driver and NVRTC. scripts/simulate runs a program against it.
find_package(Boost CONFIG QUIET COMPONENTS context)
if(NOT TARGET Boost::context OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

add_library(simulator SHARED driver.cpp nvrtc.cpp threads.cpp)
target_include_directories(simulator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulator PRIVATE foveal_base foveal_cuda_headers Boost::context)
target_compile_definitions(simulator PRIVATE SIMULATOR_COMPILER="${CMAKE_CXX_COMPILER}"
                                             SIMULATOR_PROJECT="${PROJECT_SOURCE_DIR}")
set_target_properties(simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator)
