foveal_test(tools foveal_tools foveal_image)
