#include "vision/classification_graph.h"

#include <algorithm>

#include "vision/input.h"

namespace foveal::vision {
namespace {

/// The first output that has one real for each image and class. Others may be labels, features or auxiliary heads.
ir::ValueId class_scores(const ir::Graph& graph) {
  const int64_t batch = image_extents(graph).front();
  for (const ir::Port& output : graph.outputs) {
    const ir::Value& value = graph[output.value];
    if (!is_real(value.dtype) || value.shape.size() < 2 || value.shape.front() != batch) continue;
    const auto ones = std::count(value.shape.begin() + 1, value.shape.end(), 1);
    if (ones + 2 >= std::ssize(value.shape) && element_count(value.shape) > 0) return output.value;
  }
  const ir::Value& first = graph[graph.outputs.front().value];
  fail(ErrorKind::model,
       "its first output is {} {}, not a score for each class; `foveal detect` takes detectors, and `foveal run` gives "
       "raw outputs",
       name_of(first.dtype), to_string(first.shape));
}

/// Whether `scores` are a softmax or a sigmoid, but for nodes that keep their values.
bool are_probabilities(const ir::Graph& graph, ir::ValueId scores) {
  constexpr std::array<std::string_view, 11> kKeepValues = {"",        "Cast",      "DequantizeLinear", "Dropout",
                                                            "Flatten", "Identity",  "QuantizeLinear",   "Reshape",
                                                            "Squeeze", "Transpose", "Unsqueeze"};
  bool is_divided = false;
  for (auto op = graph.ops.rbegin(); op != graph.ops.rend(); ++op) {
    if (op->output() != scores) continue;
    const std::string type = op->origins.empty() ? "" : graph.origins[static_cast<size_t>(op->origins.back())].type;
    if (is_divided) return type == "Exp";  // a softmax that is written out
    if (type == "Softmax" || type == "Sigmoid") return true;
    is_divided = type == "Div";
    if (!is_divided && std::ranges::count(kKeepValues, type) == 0) return false;
    for (const ir::ValueId input : ir::inputs_of(*op)) {
      if (element_count(graph[input].shape) == element_count(graph[op->output()].shape)) scores = input;
    }
  }
  return false;
}

}  // namespace

int64_t add_ranking(ir::Builder& builder, int64_t top) {
  using ir::Expr;
  using ir::Index;
  ir::Graph& graph = builder.graph();
  const ir::ValueId output = class_scores(graph);
  const bool is_final = are_probabilities(graph, output);
  if (!graph[output].constant) graph[output].dtype = DType::f32;
  graph.outputs.clear();

  const Shape shape = builder.shape(output);
  const int64_t batch = shape.front();
  const int64_t classes = element_count(shape) / batch;
  if (classes > 1 << 24) fail(ErrorKind::model, "it has {} classes, more than FP32 can number", classes);
  const ir::ValueId scores = builder.map(DType::f32, {batch, classes}, [&](const Index& at) {
    return builder.load(output, ir::unflatten(at[0] * classes + at[1], shape));
  });
  const ir::ValueId best = builder.top_k(scores, std::min(top, classes));

  const auto score_at = [&](const Expr& image, const Expr& rank) {
    return builder.load(scores, {image, builder.load(best, {image, rank})});
  };
  const auto weight_of = [&](const Expr& image, const Expr& score) {
    return ir::apply(ir::Fn::exp, {score - score_at(image, ir::integer(0))});
  };
  ir::ValueId totals = -1;
  if (!is_final && classes > 1) {
    totals = builder.reduce(ir::Reducer::sum, DType::f32, {batch}, {classes}, [&](const Index& at, const Index& id) {
      return weight_of(at[0], builder.load(scores, {at[0], id[0]}));
    });
  }
  const auto probability = [&](const Expr& image, const Expr& score) {
    if (is_final) return score;
    // A lone logit stands against 0. Its softmax would always be 1.
    if (classes == 1) return ir::apply(ir::Fn::sigmoid, {score});
    return weight_of(image, score) / builder.load(totals, {image});
  };
  builder.output("classes", builder.map(DType::f32, {batch, std::min(top, classes), 2}, [&](const Index& at) {
    const Expr id = ir::apply(ir::Fn::to_real, {builder.load(best, {at[0], at[1]})});
    return select(at[2], probability(at[0], score_at(at[0], at[1])), id);
  }));
  return classes;
}

}  // namespace foveal::vision
