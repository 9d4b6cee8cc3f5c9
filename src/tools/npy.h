#pragma once

#include <filesystem>

#include "base/tensor.h"

// NumPy's .npy files. Errors are source errors that name the file.
namespace foveal::tools {

Tensor read_npy(const std::filesystem::path& path);
void write_npy(const Tensor& tensor, const std::filesystem::path& path);

}  // namespace foveal::tools
