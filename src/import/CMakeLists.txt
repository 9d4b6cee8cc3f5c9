find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

foveal_module(import foveal_ir)
target_include_directories(foveal_import SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
