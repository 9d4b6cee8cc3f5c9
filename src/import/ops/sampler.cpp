#include "import/ops/sampler.h"

#include "import/ops/elementwise.h"

namespace foveal::importer::ops {
namespace {

using ir::integer;
using ir::real;

/// Keys' cubic with a = -0.75, for a distance of up to 1 and for one from 1 to 2.
Expr near_cubic(const Expr& x) { return (x * real(1.25F) - real(2.25F)) * x * x + real(1); }
Expr far_cubic(const Expr& x) { return (((x - real(5)) * x + real(8)) * x - real(4)) * real(-0.75F); }

std::vector<Expr> tap_weights(Interpolation interpolation, const Expr& t) {
  if (interpolation == Interpolation::nearest) return {real(1)};
  if (interpolation == Interpolation::linear) return {real(1) - t, t};
  return {far_cubic(t + real(1)), near_cubic(t), near_cubic(real(1) - t), far_cubic(real(2) - t)};
}

Expr brought_inside(Outside outside, const Expr& position, int64_t extent) {
  const int64_t edges = outside == Outside::mirror_edges ? 1 : 0;
  const bool reflects = (outside == Outside::mirror || edges != 0) && extent > 1;
  const Expr phase = floor_mod(position, 2 * (extent - 1 + edges));
  return clamp(reflects ? min(phase, integer(2 * (extent - 1) + edges) - phase) : position, integer(0),
               integer(extent - 1));
}

}  // namespace

Expr Sampler::operator()(const Node& node, ValueId tensor, Index leading, std::span<const Expr> point) const {
  if (point.empty()) return node.load(tensor, leading);
  const int64_t extent = node.builder().shape(tensor)[leading.size()];
  // The clamps keep a far point, or NaN, from overflowing the index arithmetic.
  constexpr int64_t kFar = int64_t{1} << 24;
  const Expr x = clamp(point.front(), real_of(-kFar), real_of(kFar));
  const Expr whole = call(interpolation == Interpolation::nearest ? Fn::round : Fn::floor, x);
  Expr position = clamp(call(Fn::to_integer, whole), integer(-kFar), integer(kFar));
  if (interpolation == Interpolation::cubic) position = position - 1;
  Expr sum = real(0);
  leading.emplace_back();
  for (const Expr& weight : tap_weights(interpolation, x - whole)) {
    leading.back() = brought_inside(outside, position, extent);
    const Expr share = outside == Outside::zeros ? select(is_within(position, extent), weight, real(0)) : weight;
    sum = sum + (*this)(node, tensor, leading, point.subspan(1)) * share;
    position = position + 1;
  }
  return sum;
}

}  // namespace foveal::importer::ops
