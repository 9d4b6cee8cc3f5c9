#include "ir/graph.h"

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
  if (auto* conv = op.as<Conv>()) return {&conv->input};
  if (auto* pool = op.as<Pool>()) return {&pool->input};
  if (auto* nms = op.as<Nms>()) {
    std::vector operands = {&nms->boxes, &nms->scores, &nms->classes, &nms->back_maps, &nms->gaussians};
    std::erase_if(operands, [](const ValueId* id) { return *id < 0; });
    return operands;
  }
  if (auto* masks = op.as<Masks>())
    return {&masks->detections, &masks->boxes, &masks->coefficients, &masks->prototypes};
  if (auto* top = op.as<TopK>()) return {&top->input};
  if (auto* attention = op.as<Attention>()) return {&attention->queries, &attention->keys, &attention->values};
  std::vector<ValueId*> pieces;
  if (auto* concat = op.as<Concat>()) {
    for (ValueId& piece : concat->pieces) pieces.push_back(&piece);
  }
  return pieces;
}

std::vector<Expr*> expressions_of(Op& op) {
  if (auto* map = op.as<Map>()) return {&map->body};
  if (auto* reduce = op.as<Reduce>()) return {&reduce->body, &reduce->epilogue};
  if (auto* conv = op.as<Conv>()) return {&conv->epilogue};
  if (auto* attention = op.as<Attention>()) return {&attention->logit};
  std::vector<Expr*> all;
  if (auto* rows = op.as<RowMap>()) {
    all.push_back(&rows->body);
    for (RowMap::Statistic& statistic : rows->statistics) all.push_back(&statistic.term);
  }
  return all;
}

std::vector<ValueId> inputs_of(const Op& op) {
  std::vector<ValueId> inputs;
  std::set<ValueId> seen;
  const auto add = [&](ValueId id) {
    if (seen.insert(id).second) inputs.push_back(id);
  };
  auto& readable = const_cast<Op&>(op);  // NOLINT(cppcoreguidelines-pro-type-const-cast): nothing is written
  for (const ValueId* operand : operands_of(readable)) add(*operand);
  for (const Expr* expr : expressions_of(readable)) {
    for (const Reference& reference : references(*expr)) {
      if (reference.fn == Fn::load) add(static_cast<ValueId>(reference.integer));
    }
  }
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
  const Origin& origin = graph.origins[static_cast<size_t>(op.origins.front())];
  return fmt::format("{} '{}'", origin.type, origin.name);
}

}  // namespace foveal::ir
