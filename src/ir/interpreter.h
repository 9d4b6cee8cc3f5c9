#pragma once

#include "ir/graph.h"

namespace foveal::ir {

using Operands = std::function<const Tensor&(ValueId)>;

/// Only the field of the expression's kind has a meaning.
struct Scalar {
  float real = 0;
  int64_t integer = 0;
};

/// Evaluates an expression at one position at a time.
class Interpreter {
 public:
  Interpreter(const Expr& root, const Operands& operand);
  Scalar operator()(const std::vector<int64_t>& position, Scalar accumulated = {},
                    std::span<const float> statistics = {});

 private:
  struct Instruction {
    Expr node;
    std::vector<size_t> args;
    const Tensor* tensor = nullptr;
  };

  Scalar load(const Instruction& instruction) const;
  Scalar calculate(const Instruction& instruction) const;

  std::vector<Instruction> instructions_;
  std::vector<Scalar> results_;
};

}  // namespace foveal::ir
