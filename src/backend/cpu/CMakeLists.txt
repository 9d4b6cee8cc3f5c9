find_package(hwy 1.0.3 REQUIRED)
foveal_module(cpu foveal_ir)
target_link_libraries(foveal_cpu PRIVATE hwy::hwy)
