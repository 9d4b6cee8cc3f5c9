// Two sweeps make copies free. Backwards, a value is written where its reader wants it: a piece in its Concat, the
// source of a reshape in the result. Forwards, a Map that only moves elements by strides becomes a view of its source.
#include <algorithm>
#include <numeric>

#include "passes/layout_needs.h"
#include "passes/passes.h"

namespace foveal::passes {
namespace {

using namespace ir;

/// The strides that make `load`, a rearrangement of all of its source, read the very addresses that `result` has.
std::optional<Strides> source_strides(const Expr& load, const Shape& source, const Shape& result,
                                      const Strides& strides) {
  const Strides dense = dense_strides(source);
  const auto moves = as_affine(dot(load->args, dense), result.size());
  if (!moves || element_count(source) != element_count(result)) return std::nullopt;
  std::vector<size_t> axes(result.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater{}, [&](size_t axis) { return moves->strides[axis]; });

  Strides solved(source.size(), 1);
  for (size_t from = 0; from < source.size(); ++from) {
    if (source[from] == 1) continue;
    solved[from] = 0;
    int64_t distance = dense[from];
    for (const size_t axis : axes) {
      if (moves->strides[axis] <= 0) continue;
      solved[from] += distance / moves->strides[axis] * strides[axis];
      distance %= moves->strides[axis];
    }
  }
  if (dot(load->args, solved) != dot(indices(result), strides)) return std::nullopt;
  return solved;
}

class Layout {
 public:
  Layout(Plan& plan, const Target& target)
      : plan_(plan),
        graph_(plan.graph),
        needs_(layout_needs(graph_, target)),
        inner_(inner_axes(graph_, needs_)),
        pixel_alignment_(target.pixel_alignment),
        is_free_(graph_.ops.size()) {}

  void run() {
    plan_.placements.resize(graph_.values.size());
    place_ports(graph_.inputs, Space::input);
    place_ports(graph_.outputs, Space::output);
    for (ValueId id = 0; static_cast<size_t>(id) < graph_.values.size(); ++id) {
      if (graph_[id].constant) place_dense(id, Space::constant, id);
    }
    for (size_t place = graph_.ops.size(); place-- > 0;) is_free_[place] = place_sources(graph_.ops[place]);
    for (size_t place = 0; place < graph_.ops.size(); ++place) {
      const Op& op = graph_.ops[place];
      if (is_free_[place] || make_view(op)) continue;
      if (graph_[op.output()].is_handed_on) {
        placement(op.output()).feeder = static_cast<int>(place);
        continue;
      }
      for (const ValueId id : op.outputs) allocate(id);
      plan_.steps.push_back({static_cast<int>(place)});
    }
  }

 private:
  Placement& placement(ValueId id) { return plan_.placements[static_cast<size_t>(id)]; }
  bool is_placed(ValueId id) { return placement(id).buffer >= 0; }

  void add_buffer(ValueId id, Space space, int source, Strides strides, int64_t elements) {
    placement(id) = {static_cast<int>(plan_.buffers.size()), 0, std::move(strides)};
    plan_.buffers.push_back({space, source, elements * static_cast<int64_t>(size_of(graph_[id].dtype))});
  }

  void place_dense(ValueId id, Space space, int source) {
    add_buffer(id, space, source, dense_strides(graph_[id].shape), element_count(graph_[id].shape));
  }

  void place_ports(const std::vector<Port>& ports, Space space) {
    for (size_t i = 0; i < ports.size(); ++i) place_dense(ports[i].value, space, static_cast<int>(i));
  }

  void allocate(ValueId id) {
    const Shape& shape = graph_[id].shape;
    if (is_placed(id)) return;
    if (shape.empty()) return place_dense(id, Space::arena, -1);
    const auto inner = static_cast<size_t>(inner_[id]);
    const bool padded = shape.size() == 4 && inner == 1 && shape[1] > 4;
    Strides strides(shape.size(), 1);
    int64_t elements = round_up(shape[inner], padded ? pixel_alignment_ : 1);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (axis != inner) strides[axis] = std::exchange(elements, elements * shape[axis]);
    }
    add_buffer(id, Space::arena, -1, std::move(strides), elements);
  }

  /// Returns whether the op has nothing left to do.
  bool place_sources(const Op& op) {
    const ValueId result = op.output();
    if (element_count(graph_[result].shape) == 0) return true;
    if (const auto* concat = op.as<Concat>()) {
      allocate(result);
      Placement next = placement(result);
      const auto axis = static_cast<size_t>(concat->axis);
      for (const ValueId piece : concat->pieces) {
        placement(piece) = next;
        next.offset += graph_[piece].shape[axis] * next.strides[axis];
      }
      return true;
    }
    const Expr load = moved_by(op);
    if (!load || !is_placed(result)) return false;
    const ValueId source = source_of(load);
    if (is_placed(source) || graph_[source].dtype != graph_[result].dtype) return false;
    const auto strides = source_strides(load, graph_[source].shape, graph_[result].shape, placement(result).strides);
    if (!strides || !meets(needs_[source], graph_[source].shape, *strides)) return false;
    placement(source) = {placement(result).buffer, placement(result).offset, *strides};
    return true;
  }

  bool make_view(const Op& op) {
    const Expr load = moved_by(op);
    const ValueId result = op.output();
    if (!load || is_placed(result) || graph_[source_of(load)].dtype != graph_[result].dtype) return false;
    const ValueId source = source_of(load);
    const Shape& shape = graph_[result].shape;
    const Expr address = plan_.address(load);
    auto view = as_affine(address, shape.size());
    if (!view || !address->range.within(0, plan_.reach(source) - 1) ||
        std::ranges::any_of(view->strides, [](int64_t stride) { return stride < 0; })) {
      return false;
    }
    const bool is_copy = load == graph_.load(source, indices(shape)) && graph_[source].shape == shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) view->strides[axis] = is_copy ? placement(source).strides[axis] : 1;
    }
    if (!meets(needs_[result], shape, view->strides)) return false;
    placement(result) = {placement(source).buffer, placement(source).offset + view->offset, view->strides};
    return true;
  }

  Plan& plan_;
  const Graph& graph_;
  const ByValue<Need> needs_;
  const ByValue<int> inner_;
  int64_t pixel_alignment_;
  std::vector<bool> is_free_;
};

}  // namespace

void lay_out(Plan& plan, const Target& target) { Layout(plan, target).run(); }

}  // namespace foveal::passes
