find_package(JPEG REQUIRED)

foveal_test(image foveal_image foveal_gpu JPEG::JPEG)
