// Softmax, normalisation and attention, written in the ops that import gives.
#pragma once

#include <cmath>

#include "ir/builder.h"

namespace foveal::test {

inline ir::ValueId combined(ir::Builder& build, ir::Fn fn, ir::ValueId a, ir::ValueId b) {
  return build.map(DType::f32, ir::broadcast_shapes(build.shape(a), build.shape(b)), [&](const ir::Index& at) {
    return ir::apply(fn, {build.broadcast(a, at), build.broadcast(b, at)});
  });
}

inline ir::ValueId mapped(ir::Builder& build, ir::ValueId x, const std::function<ir::Expr(const ir::Expr&)>& function) {
  return build.map(build.dtype(x), build.shape(x), [&](const ir::Index& at) { return function(build.load(x, at)); });
}

inline ir::ValueId scaled(ir::Builder& build, ir::ValueId x, double factor) {
  return mapped(build, x, [&](const ir::Expr& value) { return value * ir::real(static_cast<float>(factor)); });
}

/// Leaves the axis with an extent of 1.
inline ir::ValueId reduced(ir::Builder& build, ir::Reducer reducer, ir::ValueId x, size_t axis) {
  Shape shape = build.shape(x);
  const int64_t extent = std::exchange(shape[axis], 1);
  return build.reduce(reducer, DType::f32, shape, {extent}, [&](ir::Index at, const ir::Index& over) {
    at[axis] = over[0];
    return build.load(x, at);
  });
}

inline ir::ValueId softmax(ir::Builder& build, ir::ValueId x, size_t axis) {
  const ir::ValueId lowered = combined(build, ir::Fn::sub, x, reduced(build, ir::Reducer::max, x, axis));
  const ir::ValueId powers = mapped(build, lowered, [](const ir::Expr& value) { return apply(ir::Fn::exp, {value}); });
  return combined(build, ir::Fn::div, powers, reduced(build, ir::Reducer::sum, powers, axis));
}

/// (x - mean) / sqrt(variance + 1)
inline ir::ValueId standardised(ir::Builder& build, ir::ValueId x, size_t axis) {
  const auto mean = [&](ir::ValueId id) {
    return scaled(build, reduced(build, ir::Reducer::sum, id, axis), 1 / static_cast<double>(build.shape(x)[axis]));
  };
  const ir::ValueId centred = combined(build, ir::Fn::sub, x, mean(x));
  const auto deviation = [](const ir::Expr& variance) { return apply(ir::Fn::sqrt, {variance + ir::real(1)}); };
  return combined(build, ir::Fn::div, centred,
                  mapped(build, mean(combined(build, ir::Fn::mul, centred, centred)), deviation));
}

/// Of two stacks of matrices, with broadcasting.
inline ir::ValueId matrix_product(ir::Builder& build, ir::ValueId a, ir::ValueId b) {
  Shape shape = build.shape(a);
  const int64_t depth = std::exchange(shape.back(), build.shape(b).back());
  return build.reduce(ir::Reducer::sum, DType::f32, shape, {depth}, [&](const ir::Index& at, const ir::Index& k) {
    ir::Index left = at;
    ir::Index right = at;
    left.back() = right[at.size() - 2] = k[0];
    return build.broadcast(a, left) * build.broadcast(b, right);
  });
}

/// The softmax of queries [B, H, M, D] against keys [B, H, N, D], plus `mask` if there is one.
inline ir::ValueId attention_weights(ir::Builder& build, ir::ValueId queries, ir::ValueId keys, ir::ValueId mask = -1) {
  const double root = std::pow(static_cast<double>(build.shape(keys)[3]), -0.25);
  const ir::ValueId scores =
      matrix_product(build, scaled(build, queries, root), scaled(build, build.transpose(keys, {0, 1, 3, 2}), root));
  return softmax(build, mask < 0 ? scores : combined(build, ir::Fn::add, scores, mask), 3);
}

/// Self-attention between the pixels of an image whose channels are, for each head, its queries, keys and values.
inline ir::ValueId self_attention(ir::Builder& build, ir::ValueId image, int64_t heads) {
  const Shape shape = build.shape(image);
  const int64_t depth = shape[1] / heads / 3;
  const ir::ValueId tokens =
      build.transpose(build.reshape(image, {shape[0], heads, 3 * depth, shape[2] * shape[3]}), {0, 1, 3, 2});
  const auto part = [&](int64_t which) { return build.slice(tokens, 3, which * depth, depth); };
  const ir::ValueId queries = part(0);
  const ir::ValueId weights = attention_weights(build, queries, part(1));
  return build.reshape(build.transpose(matrix_product(build, weights, part(2)), {0, 1, 3, 2}),
                       {shape[0], heads * depth, shape[2], shape[3]});
}

}  // namespace foveal::test
