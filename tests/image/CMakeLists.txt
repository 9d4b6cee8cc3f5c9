foveal_test(image foveal_image)
