// A detector's head gathers its scales in a Concat, and only then takes the sigmoid of the scores. Where that would be
// a step of its own, each scale's Conv takes it instead.
#include <algorithm>
#include <map>

#include "passes/fusion_limits.h"
#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// What the Map does to each element of the one value that it reads, as an epilogue. Null if it does more, or nothing.
Expr as_activation(const Graph& graph, const Op& op) {
  const auto* map = op.as<Map>();
  const std::vector<ValueId> inputs = map != nullptr ? inputs_of(op) : std::vector<ValueId>();
  const Value& result = graph[op.output()];
  if (inputs.size() != 1 || moved_by(op) || result.dtype != DType::f32 || graph[inputs[0]].dtype != DType::f32 ||
      graph[inputs[0]].shape != result.shape) {
    return {};
  }
  const Expr own = graph.load(inputs[0], indices(result.shape));
  const Expr activation = rewrite(map->body, [&](const Expr& node) { return node == own ? accumulator() : node; });
  return is_activation(activation) ? activation : Expr();
}

/// The places of the Conv that computes a piece, and of the Map that reshapes its result, if there is one.
struct Writers {
  size_t conv = Uses::kNone;
  size_t mover = Uses::kNone;
};

/// Nothing unless the Concat at `place` alone needs their work, and the Conv has room for `activation`.
std::optional<Writers> writers_of(const Graph& graph, const Uses& uses, ValueId piece, size_t place,
                                  const Expr& activation) {
  Writers writers;
  ValueId result = piece;
  if (!uses.read_only_by(piece, place) || uses.writer[piece] == Uses::kNone) return std::nullopt;
  if (const Expr load = moved_by(graph.ops[uses.writer[piece]])) {
    writers.mover = uses.writer[piece];
    result = source_of(load);
    if (loads(load).size() != 1 || !uses.read_only_by(result, writers.mover)) return std::nullopt;
  }
  writers.conv = uses.writer[result];
  const auto* conv = uses.written_by<Conv>(graph, result);
  const bool suits = conv != nullptr && graph[result].dtype == DType::f32 &&
                     element_count(graph[result].shape) == element_count(graph[piece].shape) &&
                     depth_of(conv->epilogue) + depth_of(activation) <= kMostFusedDepth;
  return suits ? std::optional(writers) : std::nullopt;
}

/// Returns the piece after the activation. The values are new, since an imported one must keep its meaning.
ValueId activate(Graph& graph, const Writers& writers, const Op& map, const Expr& activation) {
  Op& conv = graph.ops[writers.conv];
  const ValueId raw = conv.output();
  conv.outputs = {graph.add_value(DType::f32, graph[raw].shape)};
  graph[conv.output()].stands_for = with_accumulator(activation, graph.load(raw, indices(graph[raw].shape)));
  conv.as<Conv>()->epilogue = with_accumulator(activation, conv.as<Conv>()->epilogue);
  merge_origins(conv, map);
  if (writers.mover == Uses::kNone) return conv.output();

  Op& mover = graph.ops[writers.mover];
  mover.outputs = {graph.add_value(DType::f32, graph[mover.output()].shape)};
  mover.primitive = Map{graph.load(conv.output(), position_of(moved_by(mover)))};
  return mover.output();
}

}  // namespace

bool activate_pieces(Graph& graph, const Uses& uses, const Target& target) {
  if (target.accepts_epilogue) return false;
  bool changed = false;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    Op& op = graph.ops[place];
    const Expr activation = as_activation(graph, op);
    if (!activation) continue;
    const ValueId joined = inputs_of(op)[0];
    if (uses.written_by<Concat>(graph, joined) == nullptr || !uses.read_only_by(joined, place)) continue;
    const Op& joining = graph.ops[uses.writer[joined]];
    Concat concat = *joining.as<Concat>();
    std::map<ValueId, Writers> writers;
    for (const ValueId piece : concat.pieces) {
      if (const auto found = writers_of(graph, uses, piece, uses.writer[joined], activation)) writers[piece] = *found;
    }
    if (writers.size() != concat.pieces.size()) continue;
    for (ValueId& piece : concat.pieces) piece = activate(graph, writers[piece], op, activation);
    op.primitive = std::move(concat);
    op.origins = joining.origins;
    changed = true;
  }
  return changed;
}

}  // namespace foveal::passes
