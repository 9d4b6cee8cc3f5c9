#include <algorithm>

#include "passes/passes.h"
#include "passes/uses.h"

namespace foveal::passes {
namespace {

using namespace ir;

constexpr size_t kMostMergedPieces = 16;

/// The value that the pieces from `first` on are the consecutive slices of, and how many pieces that takes.
std::optional<std::pair<ValueId, size_t>> sliced_value(const Graph& graph, const Uses& uses, const Concat& concat,
                                                       size_t first) {
  const auto axis = static_cast<size_t>(concat.axis);
  const Map* map = uses.written_by<Map>(graph, concat.pieces[first]);
  if (map == nullptr || map->body->fn != Fn::load) return std::nullopt;
  const ValueId whole = source_of(map->body);
  Shape covered = graph[concat.pieces[first]].shape;
  covered[axis] = 0;
  for (size_t i = first; i < concat.pieces.size(); ++i) {
    const Value& piece = graph[concat.pieces[i]];
    Index at = indices(piece.shape);
    at[axis] = at[axis] + covered[axis];
    map = uses.written_by<Map>(graph, concat.pieces[i]);
    if (map == nullptr || map->body != graph.load(whole, at) || piece.dtype != graph[whole].dtype) break;
    covered[axis] += piece.shape[axis];
    if (covered == graph[whole].shape) return std::pair(whole, i - first + 1);
  }
  return std::nullopt;
}

/// Whether the pieces are Maps that become ready together, so that one step for all of them delays nothing.
bool is_mergeable(const Graph& graph, const Uses& uses, size_t place) {
  const Concat& concat = *graph.ops[place].as<Concat>();
  std::vector<ValueId> common;
  for (const ValueId piece : concat.pieces) {
    if (uses.written_by<Map>(graph, piece) == nullptr || !uses.read_only_by(piece, place)) return false;
    std::vector<ValueId> sources = inputs_of(graph.ops[uses.writer[piece]]);
    std::erase_if(sources, [&](ValueId id) { return graph[id].constant.has_value(); });
    std::ranges::sort(sources);
    if (piece == concat.pieces[0]) common = sources;
    if (sources != common) return false;
  }
  return concat.pieces.size() <= kMostMergedPieces;
}

/// It stays in the piece for any `position`, which shows the piece's loads to be in range. A remainder, unlike a clamp,
/// also shows that a vector's elements stay neighbours.
Expr place_in_piece(const Expr& position, int64_t start, int64_t extent) {
  constexpr int64_t kWidestVector = 8;
  if (extent > 0 && extent % kWidestVector == 0 && start % extent == 0) return floor_mod(position, extent);
  return min(max(position - start, integer(0)), integer(extent - 1));
}

}  // namespace

bool rejoin_slices(Graph& graph, const Uses& uses) {
  bool changed = false;
  for (Op& op : graph.ops) {
    auto* concat = op.as<Concat>();
    if (concat == nullptr) continue;
    std::vector<ValueId> pieces;
    for (size_t i = 0; i < concat->pieces.size();) {
      const auto [piece, count] = sliced_value(graph, uses, *concat, i).value_or(std::pair(concat->pieces[i], 1));
      pieces.push_back(piece);
      i += count;
    }
    changed = changed || pieces != concat->pieces;
    concat->pieces = std::move(pieces);
  }
  return changed;
}

bool merge_concats(Graph& graph, const Uses& uses) {
  std::vector<size_t> places;
  for (size_t place = 0; place < graph.ops.size(); ++place) {
    if (graph.ops[place].as<Concat>() != nullptr && is_mergeable(graph, uses, place)) places.push_back(place);
  }
  for (const size_t place : places) {
    Op& op = graph.ops[place];
    const Concat concat = *op.as<Concat>();
    const auto axis = static_cast<size_t>(concat.axis);
    const Index at = indices(graph[op.output()].shape);
    Expr body;
    int64_t start = 0;
    for (const ValueId piece : concat.pieces) {
      const Op& writer = graph.ops[uses.writer[piece]];
      const int64_t extent = graph[piece].shape[axis];
      Index inside = at;
      inside[axis] = place_in_piece(at[axis], start, extent);
      const Expr value = instantiate(graph, writer.as<Map>()->body, inside);
      body = body ? select(less(at[axis], integer(start)), body, value) : value;
      start += extent;
      merge_origins(op, writer);
    }
    op.primitive = Map{body};
  }
  return !places.empty();
}

}  // namespace foveal::passes
