#include "ir/interpreter.h"

#include <unordered_map>

#include "ir/intern.h"
#include "ir/portable/scalar.h"

namespace foveal::ir {

Interpreter::Interpreter(const Expr& root, const Operands& operand) {
  std::unordered_map<const Node*, size_t> places;
  for (const Expr& node : post_order(root)) {
    Instruction instruction{node};
    for (const Expr& arg : node->args) instruction.args.push_back(places.at(arg.get()));
    if (node->fn == Fn::load) instruction.tensor = &operand(static_cast<ValueId>(node->integer));
    places[node.get()] = instructions_.size();
    instructions_.push_back(std::move(instruction));
    results_.push_back({node->real, node->integer});
  }
}

Scalar Interpreter::operator()(const std::vector<int64_t>& position, Scalar accumulated,
                               std::span<const float> statistics) {
  for (size_t i = 0; i < instructions_.size(); ++i) {
    const Instruction& instruction = instructions_[i];
    switch (instruction.node->fn) {
      case Fn::constant: break;
      case Fn::index: results_[i].integer = position[static_cast<size_t>(instruction.node->integer)]; break;
      case Fn::accumulator: {
        const auto number = static_cast<size_t>(instruction.node->integer);
        results_[i] = number == 0 ? accumulated : Scalar{.real = statistics[number - 1]};
        break;
      }
      case Fn::load: results_[i] = load(instruction); break;
      default: results_[i] = calculate(instruction);
    }
  }
  return results_.back();
}

Scalar Interpreter::load(const Instruction& instruction) const {
  const Tensor& tensor = *instruction.tensor;
  int64_t flat = 0;
  for (size_t axis = 0; axis < instruction.args.size(); ++axis) {
    const int64_t at = results_[instruction.args[axis]].integer;
    if (at < 0 || at >= tensor.shape()[axis]) return {};
    flat = flat * tensor.shape()[axis] + at;
  }
  return is_real(tensor.dtype()) ? Scalar{.real = tensor.real_at(flat)} : Scalar{.integer = tensor.integer_at(flat)};
}

Scalar Interpreter::calculate(const Instruction& instruction) const {
  const Node& node = *instruction.node.get();
  const Scalar& first = results_[instruction.args.front()];
  const Scalar& last = results_[instruction.args.back()];
  switch (node.fn) {
    case Fn::linear: {
      int64_t sum = node.integer;
      for (size_t i = 0; i < node.args.size(); ++i) {
        sum = wrapping_add(sum, wrapping_mul(node.coefficients[i], results_[instruction.args[i]].integer));
      }
      return {.integer = sum};
    }
    case Fn::select: return first.integer != 0 ? results_[instruction.args[1]] : last;
    case Fn::to_real: return {.real = static_cast<float>(first.integer)};
    case Fn::to_integer: return {.integer = portable::to_integer(first.real)};
    default: break;
  }
  if (node.args[0]->kind == Kind::integer) return {.integer = compute(node.fn, first.integer, last.integer)};
  const float result = compute(node.fn, first.real, last.real);
  return is_comparison(node.fn) ? Scalar{.integer = static_cast<int64_t>(result)} : Scalar{.real = result};
}

}  // namespace foveal::ir
