#pragma once

#include "backend/backend.h"

namespace foveal::backend::cpu {

/// The values of Settings::instructions that this machine can run, best first.
std::vector<std::string> instruction_sets();

std::unique_ptr<Backend> open(const Settings& settings);

}  // namespace foveal::backend::cpu
