file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(foveal_test_support STATIC ${sources})
target_include_directories(foveal_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(foveal_test_support PUBLIC foveal_base)
