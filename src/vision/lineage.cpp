#include "vision/lineage.h"

#include <algorithm>
#include <set>

namespace foveal::vision {
namespace {

ir::ValueId loaded_value(const ir::Expr& load) { return static_cast<ir::ValueId>(load->integer); }

/// The load of the piece that `load` stays within, or nothing.
ir::Expr within_piece(const ir::Graph& graph, const ir::Concat& concat, const ir::Expr& load) {
  const auto axis = static_cast<size_t>(concat.axis);
  ir::Index at = ir::position_of(load);
  for (const ir::ValueId piece : concat.pieces) {
    const int64_t extent = graph[piece].shape[axis];
    if (at[axis]->range.within(0, extent - 1)) return graph.load(piece, at);
    at[axis] = at[axis] - extent;
  }
  return {};
}

}  // namespace

Lineage::Lineage(const ir::Graph& graph) : graph_(graph), writers_(graph.values.size()) {
  for (const ir::Op& op : graph.ops) {
    for (const ir::ValueId id : op.outputs) writers_[static_cast<size_t>(id)] = &op;
  }
}

int64_t Lineage::count(std::string_view node_type) const {
  return std::ranges::count(graph_.origins, node_type, &ir::Origin::type);
}

ir::Expr Lineage::origin(ir::Expr load) const {
  // Far more than any head has; it bounds the growth of the indices.
  constexpr int kMostMoves = 64;
  for (int moves = 0; load->fn == ir::Fn::load && moves < kMostMoves; ++moves) {
    ir::Expr earlier;
    if (const auto* map = written_by<ir::Map>(loaded_value(load))) earlier = ir::substitute(map->body, load->args);
    if (const auto* concat = written_by<ir::Concat>(loaded_value(load))) earlier = within_piece(graph_, *concat, load);
    if (!earlier) break;
    load = earlier;
  }
  return load;
}

ir::Expr Lineage::origin(const Element& element) const {
  ir::Index at;
  for (const int64_t position : element.at) at.push_back(ir::integer(position));
  return origin(graph_.load(element.value, at));
}

bool Lineage::is_sigmoid(const Element& element) const { return origin(element)->fn == ir::Fn::sigmoid; }

std::optional<int64_t> Lineage::choices(const Element& element) const {
  const ir::Expr source = origin(element);
  if (source->fn == ir::Fn::load) {
    // A choice of one is folded away.
    const auto& constant = graph_[loaded_value(source)].constant;
    const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
    const bool is_first = constant && std::all_of(constant->data(), constant->data() + constant->byte_size(), is_zero);
    return is_first ? std::optional<int64_t>(1) : std::nullopt;
  }
  if (source->fn == ir::Fn::constant && source->real == 0) return 1;
  if (source->fn != ir::Fn::to_real) return std::nullopt;
  const ir::Expr number = origin(source->args[0]);
  const auto* reduce = number->fn == ir::Fn::load ? written_by<ir::Reduce>(loaded_value(number)) : nullptr;
  if (reduce != nullptr && reduce->reducer == ir::Reducer::arg_max) return reduce->extents[0];
  constexpr int64_t kPlausible = 1 << 20;
  return number->range.within(0, kPlausible) ? number->range.high + 1 : 0;
}

bool Lineage::is_undecoded(ir::ValueId id) const {
  std::set<ir::ValueId> open = {id};
  for (auto op = graph_.ops.rbegin(); op != graph_.ops.rend(); ++op) {
    if (open.erase(op->output()) == 0 || op->as<ir::Conv>() != nullptr) continue;
    const auto* map = op->as<ir::Map>();
    const bool moves =
        map != nullptr && (map->body->fn == ir::Fn::sigmoid ? map->body->args[0] : map->body)->fn == ir::Fn::load;
    if (!moves && op->as<ir::Concat>() == nullptr) return false;
    for (const ir::ValueId input : ir::inputs_of(*op)) open.insert(input);
  }
  return open.empty();
}

bool Lineage::takes_exponential(ir::ValueId id) const {
  std::set<ir::ValueId> open = {id};
  for (auto op = graph_.ops.rbegin(); op != graph_.ops.rend(); ++op) {
    if (open.erase(op->output()) == 0 || op->as<ir::Conv>() != nullptr) continue;
    const auto* map = op->as<ir::Map>();
    if (map != nullptr && map->body->fn == ir::Fn::exp) return true;
    for (const ir::ValueId input : ir::inputs_of(*op)) open.insert(input);
  }
  return false;
}

std::vector<int64_t> Lineage::parts(ir::ValueId id, int axis) const {
  // Concats that each take the last one twice have more parts than the memory holds.
  constexpr int kMostVisits = 1 << 16;
  std::vector<int64_t> extents;
  int visits = 0;
  for (std::vector<ir::ValueId> open = {id}; !open.empty();) {
    if (++visits + std::ssize(open) > kMostVisits) return {graph_[id].shape[static_cast<size_t>(axis)]};
    const ir::ValueId next = open.back();
    open.pop_back();
    const auto* map = written_by<ir::Map>(next);
    const auto* concat = written_by<ir::Concat>(next);
    if (map != nullptr && map->body->fn == ir::Fn::load &&
        graph_[loaded_value(map->body)].shape == graph_[next].shape) {
      open.push_back(loaded_value(map->body));
    } else if (concat != nullptr && concat->axis == axis) {
      open.insert(open.end(), concat->pieces.rbegin(), concat->pieces.rend());
    } else {
      extents.push_back(graph_[next].shape[static_cast<size_t>(axis)]);
    }
  }
  return extents;
}

}  // namespace foveal::vision
