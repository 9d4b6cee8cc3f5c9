#include <algorithm>
#include <unordered_map>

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

/// A piece's Map as a part of its Concat's.
struct Part {
  int64_t start = 0;
  Expr value;
  /// Each load of `value`, and the same without `place_in_piece`. Within the piece they are equal.
  std::vector<std::pair<Expr, Expr>> loads;
};

Part part_of(const Graph& graph, const Op& writer, const Index& at, size_t axis, int64_t start) {
  const Expr& body = writer.as<Map>()->body;
  Index inside = at;
  Index shifted = at;
  inside[axis] = place_in_piece(at[axis], start, graph[writer.output()].shape[axis]);
  shifted[axis] = at[axis] - start;
  Part part = {start, instantiate(graph, body, inside), {}};
  for (const Expr& load : loads(body)) {
    if (!graph[source_of(load)].constant) part.loads.emplace_back(substitute(load, inside), substitute(load, shifted));
  }
  return part;
}

/// Pieces that were cut from one tensor, as a box decoder's are, all read it at the same place. One load then serves.
void share_loads(std::vector<Part>& parts) {
  std::unordered_map<const Node*, size_t> readers;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const auto& [kept, free] : parts[i].loads) {
      if (size_t& count = readers[free.get()]; count == i) ++count;
    }
  }
  for (Part& part : parts) {
    std::unordered_map<const Node*, Expr> shared;
    for (const auto& [kept, free] : part.loads) {
      if (readers[free.get()] == parts.size()) shared[kept.get()] = free;
    }
    if (shared.empty()) continue;
    part.value = rewrite(part.value, [&](const Expr& node) {
      const auto found = shared.find(node.get());
      return found == shared.end() ? node : found->second;
    });
  }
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
    std::vector<Part> parts;
    int64_t start = 0;
    for (const ValueId piece : concat.pieces) {
      const Op& writer = graph.ops[uses.writer[piece]];
      parts.push_back(part_of(graph, writer, at, axis, start));
      start += graph[piece].shape[axis];
      merge_origins(op, writer);
    }
    share_loads(parts);
    Expr body;
    for (const Part& part : parts)
      body = body ? select(less(at[axis], integer(part.start)), body, part.value) : part.value;
    op.primitive = Map{body};
  }
  return !places.empty();
}

}  // namespace foveal::passes
