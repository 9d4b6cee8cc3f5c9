// Each tensor gets the images one after another along its first axis, so the result is the same computation
// whatever the model does with that axis. A computed scalar gets an axis. Constants and scalar inputs serve all images.
#include "passes/pipeline.h"
#include "passes/uses.h"

namespace foveal::passes {

using namespace ir;

namespace {

class Widener {
 public:
  Widener(Graph& graph, int64_t batch) : graph_(graph), narrow_(graph), batch_(batch) {}

  void run() {
    graph_.ops.clear();
    for (const Port& port : graph_.inputs) {
      if (!narrow_[port.value].shape.empty()) widen(port.value);
    }
    for (Op op : narrow_.ops) {
      for (ValueId* operand : operands_of(op)) repeat_if_shared(*operand);
      for (const ValueId id : op.outputs) widen(id);
      for (Expr* expr : expressions_of(op)) *expr = for_own_image(*expr, narrow_[op.output()].shape);
      const auto* concat = op.as<Concat>();
      if (concat != nullptr && concat->axis == 0) {
        join_within_images(op);
      } else {
        graph_.ops.push_back(std::move(op));
      }
    }
    for (Port& port : graph_.outputs) repeat_if_shared(port.value);
  }

 private:
  Shape wide(Shape shape) const {
    if (shape.empty()) return {batch_};
    shape[0] = element_count({shape[0], batch_});
    if (element_count(shape) > INT32_MAX) {
      fail(ErrorKind::model, "a batch of {} makes a tensor of {}, which is too large; use a smaller one", batch_,
           foveal::to_string(shape));
    }
    return shape;
  }

  void widen(ValueId id) {
    graph_[id].shape = wide(narrow_[id].shape);
    is_wide_[id] = true;
  }

  /// `shape` is what the op's output was.
  Expr for_own_image(const Expr& expr, const Shape& shape) const {
    const int64_t extent = shape.empty() ? 1 : shape[0];
    const Expr first = index(0, extent * batch_);
    return rewrite(expr, [&](const Expr& node) {
      if (node->fn == Fn::index && shape.empty())
        return index(static_cast<int>(node->integer) + 1, node->range.high + 1);
      if (node->fn == Fn::index && node->integer == 0) return floor_mod(first, extent);
      if (node->fn != Fn::load || !is_wide_[source_of(node)]) return node;
      const Expr image = floor_div(first, extent);
      Index at = position_of(node);
      if (at.empty()) return graph_.load(source_of(node), {image});
      at[0] = image * narrow_[source_of(node)].shape[0] + at[0];
      return graph_.load(source_of(node), at);
    });
  }

  void repeat_if_shared(ValueId& id) {
    if (is_wide_[id]) return;
    const Value& once = narrow_[id];
    const Expr body = for_own_image(narrow_.load(id, indices(once.shape)), once.shape);
    id = graph_.add_value(once.dtype, wide(once.shape));
    graph_.ops.push_back({Map{body}, {id}});
  }

  /// With the images on an axis of their own, the join is along the next.
  void join_within_images(const Op& op) {
    const auto by_image = [&](ValueId id) {
      Shape shape = graph_[id].shape;
      shape[0] /= batch_;
      shape.insert(shape.begin(), batch_);
      return graph_.add_value(graph_[id].dtype, shape);
    };
    Concat concat = {.axis = 1};
    for (const ValueId piece : op.as<Concat>()->pieces) {
      graph_.ops.push_back(copy_op(graph_, piece, concat.pieces.emplace_back(by_image(piece)), op.origins));
    }
    const ValueId joined = by_image(op.output());
    graph_.ops.push_back({concat, {joined}, op.origins});
    graph_.ops.push_back(copy_op(graph_, joined, op.output(), op.origins));
  }

  Graph& graph_;
  const Graph narrow_;
  const int64_t batch_;
  ByValue<bool> is_wide_;
};

}  // namespace

void widen_batch(Graph& graph, int64_t batch) {
  if (batch > 1) Widener(graph, batch).run();
}

}  // namespace foveal::passes
