foveal_test(base foveal_base)
