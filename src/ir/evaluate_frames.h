#pragma once

#include "ir/call.h"
#include "ir/interpreter.h"

namespace foveal::ir {

/// The naive evaluator's two ends of a detector. Both write into tensors of zeros.
void evaluate_resample(const Resample& resample, const CallData& call, Tensor& pixels, Tensor& back_maps);
void evaluate_nms(const Nms& nms, const Operands& operand, const NmsSettings& settings, Tensor& output);

}  // namespace foveal::ir
