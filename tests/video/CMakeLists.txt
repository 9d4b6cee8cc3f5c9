foveal_test(video foveal_video foveal_test_support)

add_executable(video_probe probe/probe.cpp)
target_link_libraries(video_probe PRIVATE foveal_video)
