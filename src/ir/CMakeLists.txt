foveal_module(ir foveal_base)
