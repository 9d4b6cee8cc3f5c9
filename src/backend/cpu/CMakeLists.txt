find_package(hwy 1.0.3 REQUIRED)
foveal_module(cpu foveal_ir)
target_link_libraries(foveal_cpu PRIVATE hwy::hwy)
# Highway includes this file again for each instruction set.
set_source_files_properties(simd/routines.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
