#include "ir/graph.h"

#include <algorithm>
#include <set>

#include "ir/budget.h"

namespace foveal::ir {

ValueId Graph::add_value(DType dtype, Shape shape) {
  element_count(shape);                       // refuses shapes that are too large
  Budget::spend({.bytes = 512, .work = 64});  // with its op
  values.push_back({dtype, std::move(shape), std::nullopt});
  return static_cast<ValueId>(values.size() - 1);
}

std::vector<ValueId*> operands_of(Op& op) {
  std::vector<ValueId*> operands;
  for_each_operand(op, [&](ValueId& id) { operands.push_back(&id); });
  return operands;
}

std::vector<Expr*> expressions_of(Op& op) {
  std::vector<Expr*> expressions;
  for_each_expression(op, [&](Expr& expr) { expressions.push_back(&expr); });
  return expressions;
}

std::vector<ValueId> inputs_of(const Op& op) {
  constexpr size_t kFew = 16;
  std::vector<ValueId> inputs;
  std::set<ValueId> beyond_few;
  for_each_read(op, [&](ValueId id) {
    if (std::ranges::count(std::span(inputs).first(std::min(inputs.size(), kFew)), id) > 0) return;
    if (inputs.size() < kFew || beyond_few.insert(id).second) inputs.push_back(id);
  });
  return inputs;
}

std::string_view name_of(Reducer reducer) {
  static constexpr auto kNames = std::to_array<std::string_view>({"sum", "max", "min", "arg_max"});
  return kNames.at(static_cast<size_t>(reducer));
}

std::string_view name_of(const Primitive& primitive) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"Map", "Reduce", "Conv", "Pool", "Concat", "Resample", "Nms", "Masks", "TopK", "RowMap", "Attention"});
  static_assert(kNames.size() == std::variant_size_v<Primitive>);
  return kNames.at(primitive.index());
}

std::string describe(const Graph& graph, const Op& op) {
  if (op.origins.empty()) return std::string(name_of(op.primitive));
  const auto name = [&](int node) {
    const Origin& origin = graph.origins[static_cast<size_t>(node)];
    return fmt::format("{} '{}'", origin.type, origin.name);
  };
  const auto* conv = op.as<Conv>();
  if (conv == nullptr || conv->layers.size() < 2) return name(op.origins.front());
  std::string text;
  for (const Conv::Layer& layer : conv->layers) text += (text.empty() ? "" : " or ") + name(layer.origin);
  return text;
}

}  // namespace foveal::ir
