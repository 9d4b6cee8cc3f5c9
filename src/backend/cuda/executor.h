#pragma once

#include "backend/cuda/program.h"

namespace foveal::backend::cuda {

std::unique_ptr<Executor> make_executor(const CudaProgram& program);

}  // namespace foveal::backend::cuda
