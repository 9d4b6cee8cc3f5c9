find_package(nlohmann_json REQUIRED)

foveal_module(tools foveal_vision foveal_runtime)
target_link_libraries(foveal_tools PRIVATE nlohmann_json::nlohmann_json)
