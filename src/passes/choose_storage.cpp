// FP16 pays where tensor cores read it. So a value is stored in FP16 if it is on its way into a Conv or an Attention,
// gated or not, and what follows the last Convs (box decoding, softmax) or stands between Maps and reductions
// (normalisation) is not.
#include <algorithm>

#include "ir/precision.h"
#include "passes/passes.h"
#include "passes/reversed.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// Adds the values whose elements `body` gives as they stand, as a move or a padding does. False if it computes.
bool find_picked(const Expr& body, std::vector<ValueId>& picked) {
  if (body->fn == Fn::load) picked.push_back(source_of(body));
  if (body->fn != Fn::select) return body->fn == Fn::load || body->fn == Fn::constant;
  return loads(body->args[0]).empty() && find_picked(body->args[1], picked) && find_picked(body->args[2], picked);
}

/// Rows of up to four numbers are points or boxes, which a decoder refines in FP32 and only shows to a layer.
bool are_coordinates(const Shape& operand) { return operand[1] <= 4 && operand[2] * operand[3] == 1; }

/// The Conv's result that `body` only scales by another's for each channel, as squeeze and excitation does.
/// A constant or a statistic may be there to bring it into FP16's range.
std::optional<ValueId> gated_by(const Graph& graph, const Uses& uses, const Expr& body, const Shape& shape) {
  if (body->fn != Fn::mul || shape.size() != 4 || shape[2] * shape[3] == 1) return std::nullopt;
  const auto is_convolved = [&](const Expr& load) { return uses.written_by<Conv>(graph, source_of(load)) != nullptr; };
  for (const size_t side : {0U, 1U}) {
    const Expr& own = body->args[side];
    const Expr& gate = body->args[1 - side];
    if (own->fn == Fn::load && is_convolved(own) && position_of(own) == indices(shape) && !uses_axis(gate, 2) &&
        !uses_axis(gate, 3) && std::ranges::any_of(loads(gate), is_convolved)) {
      return source_of(own);
    }
  }
  return std::nullopt;
}

/// The inputs that may be stored in FP16 if the op's result is.
std::vector<ValueId> rounded_with(const Graph& graph, const Uses& uses, const Op& op) {
  std::vector<ValueId> inputs;
  if (const auto* map = op.as<Map>()) {
    if (const auto gated = gated_by(graph, uses, map->body, graph[op.output()].shape)) return {*gated};
    return find_picked(map->body, inputs) ? inputs : std::vector<ValueId>();
  }
  if (op.as<Pool>() != nullptr || op.as<Concat>() != nullptr || op.as<Conv>() != nullptr) inputs = inputs_of(op);
  if (op.as<Conv>() != nullptr) {  // its residuals, but no scales
    const int64_t size = element_count(graph[op.output()].shape);
    std::erase_if(inputs, [&](ValueId id) { return element_count(graph[id].shape) < size; });
  }
  return inputs;
}

/// The values that a statistic is subtracted from. What is left may be as small as their rounding to FP16.
/// So a normalisation's input stays in FP32, and a layer that reads it too gets a copy.
ByValue<bool> find_centred(Graph& graph, const Uses& uses) {
  const auto is_statistic = [&](const Expr& node) {
    return node->fn == Fn::load ? uses.written_by<Reduce>(graph, source_of(node)) != nullptr
                                : node->fn == Fn::accumulator && node->integer > 0;
  };
  ByValue<bool> centred;
  for (Op& op : graph.ops) {
    for (const Expr* expr : expressions_of(op)) {
      for (const Expr& node : post_order(*expr)) {
        if (node->fn != Fn::sub || node->args[0]->fn != Fn::load) continue;
        if (std::ranges::any_of(post_order(node->args[1]), is_statistic)) centred[source_of(node->args[0])] = true;
      }
    }
  }
  return centred;
}

/// The centred values, and all that the layers which keep FP32 read and write.
ByValue<bool> find_unrounded(Graph& graph, const Uses& uses) {
  ByValue<bool> unrounded = find_centred(graph, uses);
  for (Op& op : graph.ops) {
    if (keeps_fp32(graph, op)) {
      for (const ValueId id : inputs_of(op)) unrounded[id] = true;
      for (const ValueId id : op.outputs) unrounded[id] = true;
    } else if (op.as<Attention>() != nullptr) {  // its copies bear the names of all its nodes, a kept mask's too
      for (const ValueId* operand : operands_of(op)) unrounded[*operand] = false;
    }
  }
  return unrounded;
}

}  // namespace

void choose_storage(Graph& graph, const Uses& uses) {
  const ByValue<bool> unrounded = find_unrounded(graph, uses);
  ByValue<bool> feeds_product;
  for (Op& op : Reversed(graph.ops)) {
    if (op.as<Conv>() != nullptr || op.as<Attention>() != nullptr) {
      for (const ValueId* operand : operands_of(op)) {
        feeds_product[*operand] =
            op.as<Attention>() != nullptr || feeds_product[*operand] || !are_coordinates(graph[*operand].shape);
      }
    }
    Value& result = graph[op.output()];
    if (!feeds_product[op.output()] || unrounded[op.output()]) continue;
    if (!is_real(result.dtype) || op.as<Nms>() != nullptr) continue;
    result.dtype = DType::f16;
    for (const ValueId id : rounded_with(graph, uses, op)) feeds_product[id] = true;
  }
}

}  // namespace foveal::passes
