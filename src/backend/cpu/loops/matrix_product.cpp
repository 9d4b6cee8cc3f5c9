// Sums of products, such as attention's, on the convolutions' register tiles. The interpreter does the packing, so
// each factor and the epilogue may be any expression.
#include "backend/cpu/conv/tiling.h"
#include "backend/cpu/loops/loop_kernel.h"

namespace foveal::backend::cpu {
namespace {

using ir::Expr;

constexpr int64_t kMostRows = 60;
constexpr int64_t kMostDepth = 64;
constexpr int kMostVectors = 4;

struct Factors {
  Expr left;   ///< the same in every column
  Expr right;  ///< the same in every row
};

/// Adds the factors of `expr` to their sides. Returns false if one belongs to neither.
bool sort_factors(const Expr& expr, const Blocking& axes, Factors& factors) {
  if (!ir::uses_axis(expr, axes.row_axis)) {
    factors.right = factors.right * expr;
  } else if (!ir::uses_axis(expr, axes.column_axis)) {
    factors.left = factors.left * expr;
  } else {
    return expr->fn == ir::Fn::mul && sort_factors(expr->args[0], axes, factors) &&
           sort_factors(expr->args[1], axes, factors);
  }
  return true;
}

class MatrixProduct final : public LoopKernel {
 public:
  MatrixProduct(const ir::Plan& plan, const Nest& nest, const Blocking& blocking, int depth_axis,
                const Factors& factors, const Routines& routines)
      : LoopKernel(plan, nest, blocking, routines, false), depth_axis_(depth_axis) {
    const int64_t depth = std::min(nest.extent(depth_axis), kMostDepth);
    left_ = compile(plan, routines, nest, {blocking.row_axis, depth_axis, blocking.rows, depth}, {{factors.left}}, {},
                    own_);
    right_ = compile(plan, routines, nest, {depth_axis, blocking.column_axis, depth, blocking.columns},
                     {{factors.right}}, {}, own_);
    const int64_t width = round_up(blocking.columns, routines.lanes);
    rows_ = own_.reserve<const float*>(blocking.rows);
    padded_ = own_.reserve<float>(depth * width);
    sums_ = own_.reserve<float>(blocking.rows * width);
  }

  std::string name() const override { return "matrix product, " + blocks_name(); }

 private:
  void run_block(Walker& walker) const override {
    static constexpr std::array<float, size_t{kMostVectors} * kMaxLanes> kZeros{};
    const int64_t rows = walker.interpreter.rows();
    const int64_t columns = walker.interpreter.columns();
    const int64_t width = round_up(columns, routines_.lanes);
    auto* result = walker.interpreter.data<float>(code_.accumulator);
    float* sums = width == columns ? result : sums_.in(walker.own);

    Interpreter left(left_, routines_, walker.workspace, walker.own, walker.position);
    Interpreter right(right_, routines_, walker.workspace, walker.own, walker.position);
    int64_t& first = walker.position[depth_axis_];
    for (; first < nest_.extent(depth_axis_); first += kMostDepth) {
      const Stretch depth{.length = covered(walker, depth_axis_, kMostDepth)};
      left.resize(rows, depth.length);
      right.resize(depth.length, columns);
      for (const Interpreter* side : {&left, &right}) {
        if (first == 0) {
          side->run(Stage::task);
          side->run(Stage::block);
        }
        side->run(Stage::term);
      }
      for (int64_t row = 0; row < rows; ++row)
        rows_.in(walker.own)[row] = left.data<float>(left_.results[0]) + row * depth.length;
      const auto* weights = right.data<float>(right_.results[0]);
      if (width != columns) {
        routines_.spread[0](weights, columns, 1, depth.length, width, padded_.in(walker.own));
        weights = padded_.in(walker.own);
      }
      multiply(routines_, static_cast<int>(width / routines_.lanes), rows,
               {.rows = rows_.in(walker.own),
                .stretches = {&depth, 1},
                .weights = weights,
                .start = first == 0 ? kZeros.data() : sums,
                .start_pitch = first == 0 ? 0 : width,
                .sums = sums,
                .ahead = reinterpret_cast<uintptr_t>(weights)});
    }
    first = 0;
    if (sums != result) routines_.spread[0](sums, width, 1, rows, columns, result);
    LoopKernel::run_block(walker);
  }

  int depth_axis_;
  Bytecode left_;
  Bytecode right_;
  Slot<const float*> rows_;
  Slot<float> padded_;
  Slot<float> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_matrix_product(const ir::Plan& plan, const Nest& nest, const Machine& machine) {
  constexpr int64_t kLeastExtent = 4;
  const auto deepest = std::max_element(nest.extents.begin() + nest.rank, nest.extents.end());
  if (deepest == nest.extents.end() || *deepest < kLeastExtent || *deepest != nest.reduced_count()) return nullptr;

  const Routines& routines = *machine.routines;
  const int64_t most_columns = int64_t{std::min(widest_tile(routines), kMostVectors)} * routines.lanes;
  std::optional<std::pair<Blocking, Factors>> best;
  int64_t best_merit = 0;
  for (int row = 0; row < nest.rank; ++row) {
    for (int column = 0; column < nest.rank; ++column) {
      const int64_t height = nest.extent(row);
      const int64_t length = nest.extent(column);
      if (row == column || height < kLeastExtent || length < kLeastExtent) continue;
      const Blocking blocking{row, column, ceil_div(height, ceil_div(height, kMostRows)),
                              std::min(length, most_columns)};
      Factors factors{ir::real(1), ir::real(1)};
      if (!sort_factors(nest.body, blocking, factors)) continue;
      if (!ir::uses_axis(factors.left, row) || !ir::uses_axis(factors.right, column)) continue;
      const bool contiguous = along(nest.stores[0]->args[0], column).value_or(Along{}).stride == 1;
      const int64_t merit = blocking.rows * blocking.columns * (contiguous ? 2 : 1);
      if (merit > best_merit) std::tie(best_merit, best) = std::pair(merit, std::pair(blocking, factors));
    }
  }
  if (!best) return nullptr;
  const auto depth_axis = static_cast<int>(deepest - nest.extents.begin());
  return std::make_unique<MatrixProduct>(plan, nest, best->first, depth_axis, best->second, routines);
}

}  // namespace foveal::backend::cpu
