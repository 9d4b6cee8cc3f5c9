// Quantised operators compute in floating point, on the ordinary kernels. A byte is exact in FP16, and so is a
// product of two in FP32. Each integer result is a cast of its real twin, which the next quantised operator reads
// instead, so the integers are computed only where something else needs them.
#pragma once

#include "import/ops/node.h"

namespace foveal::importer::ops {

constexpr bool is_byte(DType dtype) { return dtype == DType::u8 || dtype == DType::i8; }

/// The tensor's numbers as reals.
ValueId reals_of(const Node& node, ValueId value);
/// Reals that are whole numbers and fit `dtype`, as that type.
ValueId integers_of(const Node& node, ValueId reals, DType dtype);

/// A scale and a zero point, as reals that broadcast to their tensor.
struct Quantisation {
  ValueId scale = kAbsent;  ///< 1 where it is absent
  ValueId zero = kAbsent;   ///< 0 where it is absent
};

/// Input `i` as a scale or zero point for a tensor of `shape`, or kAbsent. A list runs along `axis`.
ValueId parameter_of(Node& node, size_t i, const Shape& shape, int64_t axis = 1);
/// Inputs `i` and `i` + 1.
Quantisation quantisation_of(Node& node, size_t i, const Shape& shape = {}, int64_t axis = 1);

/// (value - zero) * scale
ValueId dequantised(const Node& node, ValueId value, const Quantisation& quantisation);
/// round(value / scale) + zero, saturated to a type of bytes.
ValueId quantised(const Node& node, ValueId value, const Quantisation& quantisation, DType dtype);

}  // namespace foveal::importer::ops
