#pragma once

#include <optional>

#include "backend/cpu/simd/routines.h"

namespace foveal::backend::cpu {

/// activation(accumulator + before) + after: the epilogues that convolutions apply as they store.
struct FusedEpilogue {
  Activation activation;
  ir::Expr before;  ///< a load whose indices are affine in the output's, or null
  ir::Expr after;
};

std::optional<FusedEpilogue> match_epilogue(const ir::Expr& epilogue);

}  // namespace foveal::backend::cpu
