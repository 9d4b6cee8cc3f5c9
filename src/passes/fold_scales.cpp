#include <algorithm>
#include <cmath>

#include "ir/budget.h"
#include "ir/interpreter.h"
#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// x * scale + shift
struct Line {
  Expr scale;
  Expr shift;
};

bool is_per_channel_constant(const Graph& graph, const Expr& expr) {
  return std::ranges::all_of(post_order(expr), [&](const Expr& node) {
    if (node->fn == Fn::index) return node->integer == 1;
    return node->fn != Fn::load || graph[source_of(node)].constant.has_value();
  });
}

std::optional<Line> as_line(const Graph& graph, const Expr& expr, const Expr& x) {
  if (expr == x) return Line{real(1), real(0)};
  const Fn fn = expr->fn;
  if (expr->kind != Kind::real || (fn != Fn::add && fn != Fn::sub && fn != Fn::mul && fn != Fn::div)) return {};
  const bool constant_first = (fn == Fn::add || fn == Fn::mul) && is_per_channel_constant(graph, expr->args[0]);
  const Expr& constant = expr->args[constant_first ? 0 : 1];
  if (!is_per_channel_constant(graph, constant)) return {};
  const auto line = as_line(graph, expr->args[constant_first ? 1 : 0], x);
  if (!line) return {};
  const bool scales = fn == Fn::mul || fn == Fn::div;
  return Line{scales ? apply(fn, {line->scale, constant}) : line->scale, apply(fn, {line->shift, constant})};
}

/// Declines a scale that could push weights out of FP16's range, which the epilogue's FP32 does not mind.
bool fold(const Graph& graph, Conv& conv, const Line& line) {
  constexpr float kLargestWeight = 16384;
  // The turns of a loop may share their weights, and each would get a copy.
  const size_t copied = conv.bias.byte_size() + (line.scale == real(1) ? 0 : conv.weights.byte_size());
  if (!Budget::try_to_spend({.bytes = static_cast<double>(copied)})) return false;
  const Operands constants = [&](ValueId id) -> const Tensor& { return *graph[id].constant; };
  Interpreter scale_at(line.scale, constants);
  Interpreter shift_at(line.shift, constants);
  const int64_t filters = conv.bias.size();
  const auto filter_size = static_cast<size_t>(conv.weights.size() / filters);
  Tensor bias(DType::f32, conv.bias.shape());
  Tensor weights = line.scale == real(1) ? conv.weights : Tensor(DType::f32, conv.weights.shape());
  for (int64_t k = 0; k < filters; ++k) {
    const float scale = scale_at({0, k, 0, 0}).real;
    bias.set_real(k, conv.bias.real_at(k) * scale + shift_at({0, k, 0, 0}).real);
    if (line.scale == real(1)) continue;
    const size_t first = static_cast<size_t>(k) * filter_size;
    const auto from = conv.weights.as<float>().subspan(first, filter_size);
    const auto to = weights.as<float>().subspan(first, filter_size);
    std::ranges::transform(from, to.begin(), [&](float weight) { return weight * scale; });
    if (!std::ranges::all_of(to, [](float weight) { return std::fabs(weight) <= kLargestWeight; })) return false;
  }
  conv.weights = std::move(weights);
  conv.bias = std::move(bias);
  return true;
}

}  // namespace

bool fold_scales(Graph& graph, const Uses& uses) {
  bool changed = false;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    Op& op = graph.ops[place];
    auto* conv = op.as<Conv>();
    if (conv == nullptr || conv->epilogue != accumulator() || uses.readers[op.output()].empty()) continue;
    const ValueId result = op.output();
    const size_t next = uses.readers[result][0];
    Op& reader = graph.ops[next];
    if (!uses.read_only_by(result, next) || reader.as<Map>() == nullptr ||
        graph[reader.output()].shape != graph[result].shape) {
      continue;
    }
    const auto line = as_line(graph, reader.as<Map>()->body, graph.load(result, indices(graph[result].shape)));
    if (!line || !fold(graph, *conv, *line)) continue;
    // The Conv takes the Map's place, where the loop meets it again. What stays behind is dead.
    merge_origins(reader, op);
    reader.primitive = std::exchange(op.primitive, Map{real(0)});
    changed = true;
  }
  return changed;
}

}  // namespace foveal::passes
