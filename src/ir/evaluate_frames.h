#pragma once

#include "ir/call.h"
#include "ir/interpreter.h"

namespace foveal::ir {

/// The naive evaluator's start of a task. It writes into tensors of zeros.
void evaluate_resample(const Resample& resample, const CallData& call, Tensor& pixels, Tensor& back_maps);

}  // namespace foveal::ir
