// Expressions compiled to instructions on blocks. A value is only as large as what it depends on: one element, one
// per row, one per column or the whole block. It is computed in the outermost loop that can know it.
#pragma once

#include <array>
#include <variant>

#include "backend/cpu/kernel.h"
#include "backend/cpu/loops/nest.h"

namespace foveal::backend::cpu {

enum class Stage : uint8_t {
  task,     ///< depends on no axis
  block,    ///< on the output's axes
  term,     ///< on reduced axes
  reduced,  ///< on the accumulator
};
constexpr size_t kStageCount = 4;

/// Which of a block's two axes a value varies along.
struct Variation {
  bool by_row = false;
  bool by_column = false;

  Variation operator|(const Variation& other) const { return {by_row || other.by_row, by_column || other.by_column}; }
  auto operator<=>(const Variation&) const = default;
};

/// Holds floats or int64_t, densely. `place` is an index into Bytecode::offsets.
struct Register {
  size_t place = 0;
  ir::Kind kind = ir::Kind::real;
  Variation variation;
  Stage stage = Stage::task;
};

/// Rows of a tensor, each `stride` elements from column to column.
struct TensorRows {
  Operand operand;
  int64_t reach = 0;
  Register starts;
  int64_t stride = 0;  ///< 0: `starts` holds the address of every element
};

namespace op {

/// Fills a vector.
struct Constant {
  float real = 0;
  int64_t integer = 0;
};
struct Position {
  int axis = 0;
};
/// Repeats a value along the axes that the result has and it lacks. A result that does not vary gets a vector.
struct Spread {
  Register from;
};
struct Apply {
  Elementwise loop = nullptr;
  std::vector<Register> arguments;
};
struct Read {
  TensorRows from;
};
/// Reads floats at a table of offsets from each row's start, one for each position on the columns' axis.
struct Gather {
  TensorRows from;
  std::vector<int32_t> offsets;  ///< and two vectors of padding
  ir::Range range;               ///< of those
};
/// Combines a block's rows or columns, whichever the result lacks, by add, max or min.
struct Fold {
  Register from;
  ir::Fn fn = ir::Fn::add;
};

}  // namespace op

inline ir::Fn combiner(ir::Reducer reducer) {
  return reducer == ir::Reducer::sum ? ir::Fn::add : (reducer == ir::Reducer::max ? ir::Fn::max : ir::Fn::min);
}

struct Instruction {
  Register result;
  std::variant<op::Constant, op::Position, op::Spread, op::Apply, op::Read, op::Gather, op::Fold> op;
};

struct Bytecode {
  std::array<std::vector<Instruction>, kStageCount> stages;
  int column_axis = -1;
  std::vector<int64_t> offsets;  ///< of the registers in a thread's scratch memory
  std::vector<Register> results;
  std::vector<TensorRows> stores;
  Register accumulator;  ///< varies along the output's axes; the kernel fills it before the last stage
};

/// An expression to compute, spread over all the block's axes or only over those of the output.
struct Wanted {
  ir::Expr expr;
  bool per_output = false;
};

/// Also computes where `stores` go, and reserves the registers in `scratch`.
Bytecode compile(const ir::Plan& plan, const Routines& routines, const Nest& nest, const Blocking& blocking,
                 const std::vector<Wanted>& wanted, const std::vector<ir::Expr>& stores, ScratchLayout& scratch);

}  // namespace foveal::backend::cpu
