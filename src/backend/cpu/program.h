#pragma once

#include "backend/backend.h"
#include "backend/cpu/kernel.h"

namespace foveal::backend::cpu {

std::unique_ptr<Program> make_program(ir::Plan plan, const Machine& machine);

}  // namespace foveal::backend::cpu
