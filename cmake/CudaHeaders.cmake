# Defines foveal_cuda_headers, which gives cuda.h and nvrtc.h. Nothing of CUDA is linked: it is loaded at run time.
# The headers come from FOVEAL_CUDA_ROOT, a toolkit, or NVIDIA's Python packages, which scripts/build puts in .deps/.
include_guard(GLOBAL)

set(FOVEAL_CUDA_ROOT "" CACHE PATH "A folder whose include/ has cuda.h and nvrtc.h of CUDA 12.4 or later")

function(foveal_find_cuda_headers result)
  if(FOVEAL_CUDA_ROOT)
    set(roots ${FOVEAL_CUDA_ROOT})
  else()
    set(roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda
              ${PROJECT_SOURCE_DIR}/.deps/cuda13 ${PROJECT_SOURCE_DIR}/.deps/cuda12 /usr)
  endif()
  foreach(root ${roots})
    if(EXISTS ${root}/include/cuda.h AND EXISTS ${root}/include/nvrtc.h)
      file(STRINGS ${root}/include/cuda.h line REGEX "^#define CUDA_VERSION +[0-9]+")
      string(REGEX MATCH "[0-9]+" version "${line}")
      if(version GREATER_EQUAL 12040)
        message(STATUS "CUDA headers: ${root}/include (${version})")
        set(${result} ${root}/include PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
  list(JOIN roots ", " roots)
  message(FATAL_ERROR "No cuda.h and nvrtc.h of CUDA 12.4 or later under ${roots}. "
                      "Run scripts/build, which downloads them, or set FOVEAL_CUDA_ROOT.")
endfunction()

foveal_find_cuda_headers(foveal_cuda_include)
add_library(foveal_cuda_headers INTERFACE)
target_include_directories(foveal_cuda_headers SYSTEM INTERFACE ${foveal_cuda_include})
