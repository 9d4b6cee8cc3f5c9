#pragma once

#include "ir/call.h"
#include "ir/interpreter.h"

namespace foveal::ir {

/// The naive evaluator's end of a detector. Both write into tensors of zeros.
void evaluate_nms(const Nms& nms, const Operands& operand, const NmsSettings& settings, Tensor& output);
void evaluate_masks(const Masks& masks, const Operands& operand, Tensor& output);

}  // namespace foveal::ir
