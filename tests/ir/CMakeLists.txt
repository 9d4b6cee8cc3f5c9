foveal_test(ir foveal_ir foveal_test_support)
