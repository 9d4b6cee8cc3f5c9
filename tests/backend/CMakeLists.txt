if(TARGET foveal_passes AND TARGET foveal_cpu AND TARGET foveal_cuda)
  foveal_test(backend foveal_passes foveal_cpu foveal_cuda foveal_test_support)
endif()
