foveal_module(passes foveal_ir)
