#pragma once

#include <functional>
#include <utility>

#include "ir/graph.h"

namespace foveal::ir {

/// Appends ops to a graph. An op that reads only constants is evaluated at once and leaves a constant.
/// Shapes that do not fit together are model errors, for the caller to prefix with the node's name.
class Builder {
 public:
  using Body = std::function<Expr(const Index& at)>;
  using ReduceBody = std::function<Expr(const Index& at, const Index& reduced)>;
  using Epilogue = std::function<Expr(const Expr& result, const Index& at)>;

  explicit Builder(Graph& graph) : graph_(graph) {}

  Graph& graph() { return graph_; }
  /// By value, since adding an op moves the graph's values.
  Shape shape(ValueId id) const { return graph_[id].shape; }
  DType dtype(ValueId id) const { return graph_[id].dtype; }
  std::optional<Tensor> constant_of(ValueId id) const { return graph_[id].constant; }

  /// Credits the ops that follow to this node of the model.
  void begin_node(Origin origin);

  ValueId input(std::string name, DType dtype, Shape shape);
  void output(std::string name, ValueId id);
  ValueId constant(Tensor tensor);

  /// Constants at constant indices become literals.
  Expr load(ValueId id, const Index& at) const;
  /// Loads with NumPy's broadcasting: `at` is a position in a shape that the value's shape broadcasts to.
  Expr broadcast(ValueId id, const Index& at) const;

  /// The body's kind must suit `dtype`, and an integer must fit it: a store neither converts nor wraps.
  ValueId map(DType dtype, Shape shape, const Body& body);
  ValueId reduce(Reducer reducer, DType dtype, Shape shape, Shape extents, const ReduceBody& body,
                 const Epilogue& epilogue = {});
  /// Returns the position and the maximum.
  std::pair<ValueId, ValueId> arg_max(const Shape& shape, int64_t extent, const ReduceBody& body);
  /// An absent bias is zero.
  ValueId conv(ValueId input, Tensor weights, std::optional<Tensor> bias, const Window& window, int64_t groups = 1);
  ValueId pool(ValueId input, Pooling pooling, const Window& window, bool ceil_mode = false);
  /// The positions of the `count` largest in each row of a float32 matrix.
  ValueId top_k(ValueId rows, int64_t count);
  ValueId concat(const std::vector<ValueId>& pieces, int axis);

  ValueId reshape(ValueId id, Shape shape);
  /// Axis i of the result is axis `order[i]` of the value.
  ValueId transpose(ValueId id, const std::vector<int>& order);
  /// `count` elements along `axis`, from `start`, `step` apart.
  ValueId slice(ValueId id, int axis, int64_t start, int64_t count, int64_t step = 1);

  /// Makes a graph's image input, of reals or bytes, the output of a Resample. Returns the back maps.
  ValueId feed_from_frames(ValueId input, const Resample& resample);
  ValueId nms(const Nms& nms, int64_t capacity);
  ValueId masks(const Masks& masks);

 private:
  ValueId append(Primitive primitive, DType dtype, Shape shape);
  void append(Op op);

  Graph& graph_;
  std::vector<int> origins_;
};

/// The shape that both broadcast to.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// Where an image has its 3 channels or its one: 1 in NCHW, 3 in NHWC. Nothing for any other shape.
std::optional<int> channel_axis(const Shape& shape);
/// The batch, channels, height and width of an image in either layout.
Shape image_extents(const Shape& shape);

}  // namespace foveal::ir
