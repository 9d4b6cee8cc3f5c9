#include "passes/layout_needs.h"

#include "passes/reversed.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// A first layer with so few channels does too little work on each pixel to repay a copy of the image.
constexpr int64_t kImageChannels = 4;

int last_long_axis(const Shape& shape) {
  auto axis = static_cast<int>(shape.size()) - 1;
  while (axis > 0 && shape[static_cast<size_t>(axis)] == 1) --axis;
  return axis;
}

/// The last axis of the loaded value that moves with the loop variable `loop`, or -1.
int axis_that_follows(const Expr& load, int loop) {
  auto axis = static_cast<int>(load->args.size()) - 1;
  while (axis >= 0 && !uses_axis(load->args[static_cast<size_t>(axis)], loop)) --axis;
  return axis;
}

}  // namespace

Need operand_need(const Graph& graph, const Op& op, const Target& target) {
  if (const auto* conv = op.as<Conv>()) {
    const bool is_image = graph[conv->input].shape[1] <= kImageChannels;
    return target.conv_takes_any_strides && is_image ? Need::none : Need::channels_last;
  }
  if (op.as<Pool>() != nullptr) return Need::channels_last;
  if (op.as<Attention>() != nullptr) return Need::rows;
  return op.as<Nms>() != nullptr || op.as<Masks>() != nullptr || op.as<TopK>() != nullptr ? Need::dense : Need::none;
}

ByValue<Need> layout_needs(const Graph& graph, const Target& target) {
  ByValue<Need> needs;
  for (const Op& op : graph.ops) {
    if (const Need need = operand_need(graph, op, target); need != Need::none) {
      for_each_operand(op, [&](ValueId id) { needs[id] = need; });
    }
    if (op.as<Pool>() != nullptr || (op.as<Conv>() != nullptr && !target.conv_takes_any_strides)) {
      needs[op.output()] = Need::channels_last;
    }
    if (op.as<Nms>() != nullptr || op.as<Masks>() != nullptr || op.as<Resample>() != nullptr)
      needs[op.outputs.back()] = Need::dense;
    if (op.as<TopK>() != nullptr) needs[op.output()] = Need::dense;
  }
  return needs;
}

bool meets(Need need, const Shape& shape, const Strides& strides) {
  if (need == Need::channels_last) return shape[1] == 1 || strides[1] == 1;
  if (need == Need::rows) return shape.back() == 1 || strides.back() == 1;
  const Strides dense = dense_strides(shape);
  for (size_t axis = 0; need == Need::dense && axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

ByValue<int> inner_axes(const Graph& graph, const ByValue<Need>& needs) {
  ByValue<int> inner(-1);
  ByValue<bool> feeds_window;  // such a wish overrides the others, since a copy would follow
  const auto wish = [&](ValueId id, int axis, bool for_window) {
    if (axis < 0 || (inner[id] >= 0 && (feeds_window[id] || !for_window))) return;
    inner[id] = axis;
    feeds_window[id] = for_window;
  };
  for (const Op& op : Reversed(graph.ops)) {
    for (const ValueId id : op.outputs) {
      if (needs[id] == Need::channels_last) {  // whatever its readers wish
        inner[id] = 1;
        feeds_window[id] = true;
      }
      const Shape& shape = graph[id].shape;
      if (const auto* rows = op.as<RowMap>()) wish(id, rows->axis, false);
      const bool unset = inner[id] < 0 || (shape[static_cast<size_t>(inner[id])] == 1 && !feeds_window[id]);
      if (unset || needs[id] == Need::dense || needs[id] == Need::rows) inner[id] = last_long_axis(shape);
    }
    int own = inner[op.output()];
    if (const auto* rows = op.as<RowMap>()) own = rows->axis;
    const bool for_window = feeds_window[op.output()];
    for_each_operand(op, [&](ValueId id) {
      if (op.as<Concat>() != nullptr) wish(id, own, for_window);
      if (op.as<Conv>() != nullptr) wish(id, 1, true);
    });
    for_each_expression(op, [&](const Expr& expr) {
      for (const Expr& load : loads(expr)) {
        wish(source_of(load), axis_that_follows(load, own), for_window && load->args.size() == 4 && moved_by(op));
      }
    });
  }
  return inner;
}

}  // namespace foveal::passes
