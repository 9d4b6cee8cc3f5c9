#include "ir/graph.h"
#include "ir/portable/boxes.h"

namespace foveal::ir {
namespace {

/// Passes and backends walk expressions recursively, on threads that may have a stack of 1 MB.
constexpr int kDeepestExpression = 1536;

class OpChecker {
 public:
  OpChecker(const Graph& graph, const Op& op) : graph_(graph), op_(op) {}

  void require(bool holds, const char* rule) const {
    if (!holds) fail(ErrorKind::internal, "internal error: {} breaks the rule that {}", describe(graph_, op_), rule);
  }

  void operator()(const Map& map) const {
    check(map.body, result().shape, false);
    require(map.body->kind == result_kind(), "a Map's body is of its output's kind");
  }

  void operator()(const Reduce& reduce) const {
    Shape loops = result().shape;
    loops.insert(loops.end(), reduce.extents.begin(), reduce.extents.end());
    check(reduce.body, loops, false);
    check(reduce.epilogue, result().shape, true);
    if (reduce.reducer != Reducer::arg_max) {
      require(reduce.epilogue->kind == result_kind(), "an epilogue is of its output's kind");
      return;
    }
    require(op_.outputs.size() == 2 && reduce.extents.size() == 1 && reduce.body->kind == Kind::real &&
                result().dtype == DType::i32 && reduce.epilogue == accumulator(),
            "an arg_max has one extent, a real body, no epilogue and two outputs");
  }

  void operator()(const Conv& conv) const {
    const Shape& input = check_image(conv.input);
    require(conv.weights.shape() ==
                Shape{result().shape[1], input[1] / conv.groups, conv.window.y.size, conv.window.x.size},
            "a Conv's weights fit its window and channels");
    require(conv.bias.shape() == Shape{result().shape[1]}, "a Conv has a bias for each channel");
    check(conv.epilogue, result().shape, true);
    require(conv.epilogue->kind == Kind::real, "a Conv's epilogue is real");
  }

  void operator()(const Pool& pool) const {
    require(check_image(pool.input)[1] == result().shape[1], "a Pool keeps its channels");
  }

  void operator()(const TopK& top) const {
    const Value& input = graph_[top.input];
    require(input.dtype == DType::f32 && result().dtype == DType::i32 && input.shape.size() == 2 &&
                result().shape.size() == 2 && result().shape[0] == input.shape[0] &&
                result().shape[1] <= input.shape[1],
            "a TopK gives int32 positions in the rows of a float32 matrix");
  }

  void operator()(const RowMap& rows) const {
    require(static_cast<size_t>(rows.axis) < result().shape.size(), "a RowMap's axis exists");
    for (size_t i = 0; i < rows.statistics.size(); ++i) {
      const auto& [reducer, term] = rows.statistics[i];
      require(reducer != Reducer::arg_max && term->kind == Kind::real, "a statistic is real");
      check(term, result().shape, false, i);
    }
    check(rows.body, result().shape, false, rows.statistics.size());
    require(rows.body->kind == result_kind(), "a RowMap's body is of its output's kind");
  }

  void operator()(const Attention& attention) const {
    const Shape& keys = graph_[attention.keys].shape;
    const Shape& out = result().shape;
    require(keys.size() == 4 && out.size() == 4 && keys[0] == out[0] && keys[1] == out[2] &&
                graph_[attention.queries].shape == Shape{out[0], out[2], out[1], keys[3]} &&
                graph_[attention.values].shape == Shape{out[0], out[2], keys[2], out[3]},
            "an Attention's operands fit together");
    check(attention.logit, {out[0], out[2], out[1], keys[2]}, true);
    require(attention.logit->kind == Kind::real, "a logit is real");
  }

  void operator()(const Concat& concat) const {
    const auto axis = static_cast<size_t>(concat.axis);
    int64_t total = 0;
    for (const ValueId piece : concat.pieces) {
      Shape shape = graph_[piece].shape;
      require(shape.size() == result().shape.size() && axis < shape.size(), "a Concat's pieces have its rank");
      total += std::exchange(shape[axis], result().shape[axis]);
      require(shape == result().shape && graph_[piece].dtype == result().dtype, "a Concat's pieces fit together");
    }
    require(total == result().shape[axis], "a Concat's pieces fill it");
  }

  void operator()(const Resample& /*resample*/) const {
    require(op_.outputs.size() == 2 && is_real(result().dtype) && result().shape.size() == 4,
            "a Resample gives a real image and back maps");
  }

  void operator()(const Nms& nms) const {
    const Shape& scores = graph_[nms.scores].shape;
    require(scores.size() == (nms.classes < 0 ? 3 : 2), "an Nms has a score for each anchor, or for each class of it");
    const int64_t images = scores[0];
    const int64_t anchors = scores[1];
    require(is_real_of(nms.scores, scores) && is_real_of(nms.boxes, {images, anchors, 4}) &&
                is_real_of(nms.back_maps, {images, portable::kBackMapFloats}) &&
                (nms.gaussians < 0 || is_real_of(nms.gaussians, {images, anchors, portable::kGaussianFloats})),
            "an Nms's operands are float32 and fit together");
    require(nms.classes < 0 ? scores[2] == nms.class_count
                            : graph_[nms.classes].shape == scores && graph_[nms.classes].dtype == DType::i32,
            "an Nms knows each score's class");
  }

  void operator()(const Masks& masks) const {
    const Shape& prototypes = graph_[masks.prototypes].shape;
    const Shape& boxes = graph_[masks.boxes].shape;
    require(
        prototypes.size() == 4 && boxes.size() == 3 && prototypes[1] <= masks.height && prototypes[2] <= masks.width,
        "Masks enlarges its prototypes");
    const int64_t images = prototypes[0];
    require(is_real_of(masks.prototypes, prototypes) && is_real_of(masks.boxes, {images, boxes[1], 4}) &&
                is_real_of(masks.coefficients, {images, boxes[1], prototypes[3]}) &&
                is_real_of(masks.detections, {images, 1 + boxes[1], portable::kDetectionFloats}),
            "Masks' operands are float32 and fit together");
  }

 private:
  const Value& result() const { return graph_[op_.output()]; }
  Kind result_kind() const { return is_real(result().dtype) ? Kind::real : Kind::integer; }

  bool is_real_of(ValueId id, const Shape& shape) const {
    return graph_[id].dtype == DType::f32 && graph_[id].shape == shape;
  }

  const Shape& check_image(ValueId input) const {
    const Value& value = graph_[input];
    require(value.shape.size() == 4 && result().shape.size() == 4 && value.shape[0] == result().shape[0] &&
                is_real(value.dtype) && is_real(result().dtype),
            "a window slides over real NCHW tensors");
    return value.shape;
  }

  void check(const Expr& root, const Shape& loops, bool is_epilogue, size_t statistics = 0) const {
    if (depth_of(root) > kDeepestExpression) {
      fail(ErrorKind::model, "{} chains more than {} operations for each element; split it into several nodes",
           describe(graph_, op_), kDeepestExpression);
    }
    for (const Reference& node : references(root)) {
      require(node.fn != Fn::accumulator ||
                  (node.number == 0 ? is_epilogue : static_cast<size_t>(node.number) <= statistics),
              "only an epilogue has an accumulator, and a statistic follows its term");
      if (node.fn == Fn::index) {
        const auto axis = static_cast<size_t>(node.number);
        require(axis < loops.size() && node.high == loops[axis] - 1, "a loop variable has its axis's extent");
      } else if (node.fn == Fn::load) {
        const ValueId id = node.number;
        require(node == Reference::to_value(id, graph_[id].dtype, graph_[id].shape.size()),
                "a load has its value's rank and kind");
      }
    }
  }

  const Graph& graph_;
  const Op& op_;
};

}  // namespace

void verify(const Graph& graph) {
  std::vector<bool> written(graph.values.size());
  const auto exists = [&](ValueId id) { return id >= 0 && static_cast<size_t>(id) < written.size(); };
  const auto ready = [&](ValueId id) { return exists(id) && (written[static_cast<size_t>(id)] || graph[id].constant); };
  for (const Port& port : graph.inputs) {
    ensure(exists(port.value) && !ready(port.value), "each input is a value of its own");
    written[static_cast<size_t>(port.value)] = true;
  }
  for (const Op& op : graph.ops) {
    const OpChecker checker(graph, op);
    for_each_read(op, [&](ValueId id) { checker.require(ready(id), "a value is written before it is read"); });
    checker.require(!op.outputs.empty(), "an op has an output");
    for (const ValueId id : op.outputs) {
      checker.require(exists(id) && !ready(id), "a value is written once");
      written[static_cast<size_t>(id)] = true;
    }
    std::visit(checker, op.primitive);
  }
  for (const Port& port : graph.outputs) ensure(ready(port.value), "each output is written");
}

}  // namespace foveal::ir
