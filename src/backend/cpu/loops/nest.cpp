#include "backend/cpu/loops/nest.h"

#include <algorithm>
#include <limits>

#include "backend/cpu/simd/routines.h"

namespace foveal::backend::cpu {
namespace {

using ir::Expr;
using ir::Fn;

/// Several registers of this many floats fit in the first-level cache.
constexpr int64_t kBlockElements = 1024;

std::vector<Expr*> expressions(Nest& nest) {
  std::vector<Expr*> all = {&nest.result};
  if (nest.body) all.push_back(&nest.body);
  for (Expr& store : nest.stores) all.push_back(&store);
  for (auto& statistic : nest.statistics) all.push_back(&statistic.term);
  return all;
}

bool is_axis(const Expr& expr, int axis) { return expr->fn == Fn::index && expr->integer == axis; }

/// Whether the two axes appear only as `outer` * `inner_extent` + `inner`.
bool move_together(const Expr& root, int outer, int inner, int64_t inner_extent) {
  if (is_axis(root, outer) || is_axis(root, inner)) return false;
  return std::ranges::all_of(ir::post_order(root), [&](const Expr& node) {
    const auto coefficient = [&](int axis) -> int64_t {
      const auto arg = std::ranges::find_if(node->args, [&](const Expr& e) { return is_axis(e, axis); });
      if (arg == node->args.end()) return 0;
      return node->fn == Fn::linear ? node->coefficients[static_cast<size_t>(arg - node->args.begin())] : 1;
    };
    if (node->fn != Fn::linear) return coefficient(outer) == 0 && coefficient(inner) == 0;
    return coefficient(outer) % inner_extent == 0 && coefficient(outer) / inner_extent == coefficient(inner);
  });
}

bool merge_two_axes(Nest& nest) {
  for (int outer = 0; outer < nest.axes(); ++outer) {
    for (int inner = 0; inner < nest.axes(); ++inner) {
      if (outer == inner || (outer < nest.rank) != (inner < nest.rank)) continue;
      if (outer == nest.folded_axis || inner == nest.folded_axis) continue;
      if (nest.extent(outer) <= 1 || nest.extent(inner) <= 1) continue;
      const auto together = [&](const Expr* root) { return move_together(*root, outer, inner, nest.extent(inner)); };
      if (!std::ranges::all_of(expressions(nest), together)) continue;
      nest.extents[static_cast<size_t>(inner)] *= std::exchange(nest.extents[static_cast<size_t>(outer)], 1);
      for (Expr* root : expressions(nest)) *root = ir::substitute(*root, ir::indices(nest.extents));
      return true;
    }
  }
  return false;
}

/// The powers of a written-out GELU, of a written-out normalisation and of LRN.
Expr quick_power(const Expr& power) {
  const Expr& base = power->args[0];
  const Expr& exponent = power->args[1];
  if (exponent == ir::real(3)) return base * base * base;
  if (exponent != ir::real(0.5F) && exponent != ir::real(0.75F)) return power;
  const Expr root = ir::apply(Fn::sqrt, {base});
  return exponent == ir::real(0.5F) ? root : root * ir::apply(Fn::sqrt, {root});
}

struct Access {
  Expr address;
  double weight;  ///< how often it happens, relative to the body
};

std::vector<Access> accesses_of(const Nest& nest) {
  std::vector<Access> accesses;
  const double once = 1 / static_cast<double>(std::max<int64_t>(nest.reduced_count(), 1));
  for (const Expr& store : nest.stores) accesses.push_back({store->args[0], 1.25 * once});
  for (const Expr& load : ir::loads(nest.result)) accesses.push_back({load->args[0], once});
  if (nest.body) {
    for (const Expr& load : ir::loads(nest.body)) accesses.push_back({load->args[0], 1});
  }
  return accesses;
}

/// Rough cycles per element with columns along `axis`.
double column_cost(const Nest& nest, const std::vector<Access>& accesses, int axis) {
  constexpr double kRowStart = 6;
  constexpr double kFold = 12;
  const auto length = static_cast<double>(std::min(nest.extent(axis), kBlockElements));
  double cost = axis >= nest.rank ? kFold / length : 0;
  for (const auto& [address, weight] : accesses) {
    const auto walk = along(address, axis);
    const double scattered = !walk && separated(address, axis) ? 0.7 : 4;
    const double element = !walk ? scattered : (walk->stride == 0 || walk->stride == 1 ? 0.1 : 1);
    cost += weight * (element + kRowStart / length);
  }
  return cost;
}

/// How much of the traffic is strided along the columns but contiguous along the rows.
double transposed_weight(const std::vector<Access>& accesses, int row_axis, int column_axis) {
  double sum = 0;
  for (const auto& [address, weight] : accesses) {
    const auto down = along(address, row_axis);
    const auto across = along(address, column_axis);
    if (down && down->stride == 1 && across && across->stride > 1) sum += weight;
  }
  return sum;
}

}  // namespace

Expr in_memory(const ir::Plan& plan, const Expr& expr) {
  return ir::rewrite(expr, [&](const Expr& node) {
    if (node->fn == Fn::load) return plan.graph.load(static_cast<ir::ValueId>(node->integer), {plan.address(node)});
    return node->fn == Fn::pow ? quick_power(node) : node;
  });
}

Nest make_nest(const ir::Plan& plan, const ir::Op& op) {
  const Shape& shape = plan.graph[op.output()].shape;
  Nest nest{.extents = shape, .rank = static_cast<int>(shape.size())};
  if (const auto* reduce = op.as<ir::Reduce>()) {
    nest.extents.insert(nest.extents.end(), reduce->extents.begin(), reduce->extents.end());
    nest.body = reduce->body;
    nest.result = reduce->epilogue;
  } else if (const auto* rows = op.as<ir::RowMap>()) {
    nest.result = rows->body;
    nest.folded_axis = rows->axis;
    nest.statistics = rows->statistics;
  } else {
    nest.result = std::get<ir::Map>(op.primitive).body;
  }
  for (const ir::ValueId output : op.outputs) nest.stores.push_back(plan.graph.load(output, ir::indices(shape)));
  for (Expr* root : expressions(nest)) *root = in_memory(plan, *root);
  while (merge_two_axes(nest)) {
  }
  return nest;
}

std::optional<Along> along(const Expr& address, int axis) {
  if (axis < 0) return Along{address, 0};
  if (is_axis(address, axis)) return Along{ir::integer(0), 1};
  Along walk{address, 0};
  for (size_t i = 0; i < address->coefficients.size(); ++i) {
    if (!is_axis(address->args[i], axis)) continue;
    walk = {address - address->args[i] * address->coefficients[i], address->coefficients[i]};
  }
  // No tensor is this large, and the bound keeps a block's span from overflowing.
  constexpr int64_t kLargestStride = int64_t{1} << 44;
  if (ir::uses_axis(walk.rest, axis) || walk.stride > kLargestStride || walk.stride < -kLargestStride)
    return std::nullopt;
  return walk;
}

std::optional<Separated> separated(const Expr& address, int axis) {
  constexpr int64_t kLongestTable = 16384;
  Expr offset = address->fn == Fn::linear ? ir::integer(0) : address;
  for (size_t i = 0; i < address->coefficients.size(); ++i) {
    if (ir::uses_axis(address->args[i], axis)) offset = offset + address->args[i] * address->coefficients[i];
  }
  int64_t extent = 0;
  for (const Expr& node : ir::post_order(offset)) {
    if (is_axis(node, axis)) {
      extent = node->range.high + 1;
    } else if (node->fn == Fn::index || node->fn == Fn::load || node->fn == Fn::accumulator) {
      return std::nullopt;
    }
  }
  if (extent == 0 || extent > kLongestTable || !offset->range.within(INT32_MIN, INT32_MAX)) return std::nullopt;
  return Separated{address - offset, offset, extent};
}

Blocking choose_blocking(const Nest& nest, int threads) {
  const std::vector<Access> accesses = accesses_of(nest);
  Blocking blocking;
  double least = std::numeric_limits<double>::infinity();
  for (int axis = nest.axes() - 1; axis >= 0; --axis) {
    if (nest.extent(axis) <= 1) continue;
    const double cost = column_cost(nest, accesses, axis);
    if (cost < least) std::tie(least, blocking.column_axis) = std::pair(cost, axis);
  }
  const int64_t length = nest.extent(blocking.column_axis);

  // Rows first undo a transposition, then fill the block, then stay close in the output.
  const int64_t wanted_rows = std::max<int64_t>(kBlockElements / length, 1);
  std::tuple<double, int64_t, int64_t> best{-1, 0, 0};
  for (int axis = 0; axis < nest.rank; ++axis) {
    if (axis == blocking.column_axis || nest.extent(axis) <= 1) continue;
    const std::tuple merit{transposed_weight(accesses, axis, blocking.column_axis),
                           std::min(nest.extent(axis), ceil_div(wanted_rows, 2)),
                           -along(nest.stores[0]->args[0], axis).value_or(Along{}).stride};
    if (merit > best) std::tie(best, blocking.row_axis) = std::pair(merit, axis);
  }
  const int64_t height = nest.extent(blocking.row_axis);
  const bool transposes = std::get<0>(best) > 0;
  const int64_t least_rows = transposes ? std::min<int64_t>(height, kMaxLanes) : 1;
  blocking.columns = std::min(length, kBlockElements / least_rows / kMaxLanes * kMaxLanes);
  const int64_t row_group = transposes && height >= 4 ? 4 : 1;  // transposing goes four rows at a time
  blocking.rows = std::min(height, kBlockElements / blocking.columns / row_group * row_group);

  // A long reduction to few outputs needs smaller blocks, for every thread to get some.
  const auto too_few = [&] {
    int64_t blocks = 1;
    for (int axis = 0; axis < nest.rank; ++axis) blocks *= ceil_div(nest.extent(axis), blocking.step(axis));
    return nest.body && blocks < threads;
  };
  while (too_few() && blocking.rows > least_rows) blocking.rows = ceil_div(blocking.rows, 2);
  while (too_few() && blocking.column_axis < nest.rank && blocking.columns > int64_t{4} * kMaxLanes) {
    blocking.columns = round_up(blocking.columns / 2, kMaxLanes);
  }
  return blocking;
}

Blocking choose_row_blocking(const Nest& nest, int threads) {
  constexpr int64_t kMostRows = 256;
  const Blocking free = choose_blocking(nest, threads);
  const int64_t length = nest.extent(nest.folded_axis);
  const int64_t count = std::max<int64_t>(kBlockElements / length, 1);
  if (free.column_axis != nest.folded_axis && length <= kMostRows) {
    return {nest.folded_axis, free.column_axis, length,
            std::min(nest.extent(free.column_axis), round_up(count, kMaxLanes))};
  }
  const int other = free.column_axis == nest.folded_axis ? free.row_axis : free.column_axis;
  return {other, nest.folded_axis, std::min(nest.extent(other), count), length};
}

Blocking choose_deep_blocking(const Nest& nest, int threads) {
  const Blocking flat = choose_blocking(nest, threads);
  const auto deepest = std::max_element(nest.extents.begin() + nest.rank, nest.extents.end());
  if (flat.column_axis < 0 || flat.column_axis >= nest.rank || deepest == nest.extents.end()) return flat;
  const int64_t rows = std::min(*deepest, kBlockElements / flat.columns);
  if (rows < 2 * flat.rows || transposed_weight(accesses_of(nest), flat.row_axis, flat.column_axis) >= 1) return flat;
  return {static_cast<int>(deepest - nest.extents.begin()), flat.column_axis, rows, flat.columns};
}

}  // namespace foveal::backend::cpu
