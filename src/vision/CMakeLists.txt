foveal_module(vision foveal_runtime)
