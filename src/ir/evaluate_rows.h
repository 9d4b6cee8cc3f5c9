// The evaluator's primitives that work on whole rows.
#pragma once

#include "ir/interpreter.h"

namespace foveal::ir {

void evaluate_top_k(const Tensor& input, Tensor& output);
void evaluate_row_map(const RowMap& rows, const Operands& operand, Tensor& output);
void evaluate_attention(const Attention& attention, const Operands& operand, Tensor& output);

}  // namespace foveal::ir
