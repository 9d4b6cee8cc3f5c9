#pragma once

#include <vector>

#include "ir/plan.h"

namespace foveal::backend::cpu {

/// A Map, a RowMap or a Reduce as loops over memory. Each load has one index, its address, and axes that all addresses
/// walk through together are one axis (the others keep their numbers, with an extent of 1).
struct Nest {
  Shape extents;  ///< the output's axes, then the reduced ones
  int rank = 0;   ///< of the output
  ir::Expr body;  ///< what is reduced; null for a Map
  ir::Expr result;
  std::vector<ir::Expr> stores;  ///< for each output, a load of the element that is written
  int folded_axis = -1;          ///< of a RowMap's statistics
  std::vector<ir::RowMap::Statistic> statistics;

  int axes() const { return static_cast<int>(extents.size()); }
  int64_t extent(int axis) const { return axis < 0 ? 1 : extents[static_cast<size_t>(axis)]; }
  int64_t reduced_count() const { return element_count({extents.begin() + rank, extents.end()}); }
};

/// The expression with each load's address as its one index, and common powers in a form that has vector loops.
ir::Expr in_memory(const ir::Plan& plan, const ir::Expr& expr);
Nest make_nest(const ir::Plan& plan, const ir::Op& op);

/// An address as `rest` + `stride` * an axis.
struct Along {
  ir::Expr rest;
  int64_t stride = 0;
};
/// Nothing where the axis enters in some other way. Axis -1 enters no address.
std::optional<Along> along(const ir::Expr& address, int axis);

/// An address as `rest` + an `offset` that depends on one axis alone, as in a channel shuffle or a nearest resize.
struct Separated {
  ir::Expr rest;
  ir::Expr offset;
  int64_t extent = 0;  ///< of the axis
};
/// Nothing unless the offsets make a small table of int32_t, known before any call.
std::optional<Separated> separated(const ir::Expr& address, int axis);

/// The interpreter works on blocks of `rows` x `columns` positions of two axes. An axis may be -1, for none.
struct Blocking {
  int row_axis = -1;
  int column_axis = -1;
  int64_t rows = 1;
  int64_t columns = 1;

  int64_t step(int axis) const { return axis == row_axis ? rows : (axis == column_axis ? columns : 1); }
};

/// Columns follow the axis that loads and stores are cheapest along. Rows follow an axis of the output.
Blocking choose_blocking(const Nest& nest, int threads);
/// The same, but each block spans a RowMap's whole axis, with its columns or else with its rows.
Blocking choose_row_blocking(const Nest& nest, int threads);
/// The same, but where the outputs are too few to fill a block, as in a global pool, rows follow a reduced axis.
Blocking choose_deep_blocking(const Nest& nest, int threads);

}  // namespace foveal::backend::cpu
