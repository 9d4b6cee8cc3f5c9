// Operators that leave no work: their results are known at import, or are their inputs.
#include <algorithm>
#include <cmath>

#include "import/onnx/element_type.h"
#include "import/ops/elementwise.h"
#include "import/ops/operators.h"

namespace foveal::importer::ops {
namespace {

template <class T>
ValueId constant_of(Node& node, Shape shape, const std::vector<T>& values) {
  return node.builder().constant(
      Tensor::of(std::is_same_v<T, float> ? DType::f32 : DType::i64, std::move(shape), values));
}

template <class T>
ValueId constant_list(Node& node, const std::vector<T>& values) {
  return constant_of(node, {std::ssize(values)}, values);
}

ValueId constant(Node& node) {
  if (const auto value = node.attribute<float>("value_float")) return constant_of<float>(node, {}, {*value});
  if (const auto value = node.attribute<int64_t>("value_int")) return constant_of<int64_t>(node, {}, {*value});
  if (const auto values = node.attribute<std::vector<float>>("value_floats")) return constant_list(node, *values);
  if (const auto values = node.attribute<Integers>("value_ints")) return constant_list(node, *values);
  return node.builder().constant(node.required<Tensor>("value"));
}

ValueId constant_of_shape(Node& node) {
  const Tensor value = node.attribute<Tensor>("value").value_or(Tensor(DType::f32, {1}));
  if (value.size() != 1) refuse("its value must be one element, not {}", to_string(value.shape()));
  return node.map(value.dtype(), node.constant_integers(0), [&](const Index&) {
    return is_real(value.dtype()) ? ir::real(value.real_at(0)) : ir::integer(value.integer_at(0));
  });
}

ValueId shape(Node& node) {
  const Shape extents = node.shape(0);
  const int64_t rank = std::ssize(extents);
  const auto place = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = place(node.integer("start", 0));
  const int64_t end = std::max(start, place(node.integer("end", rank)));
  return constant_list(node, Shape(extents.begin() + start, extents.begin() + end));
}

ValueId size(Node& node) { return constant_of<int64_t>(node, {}, {element_count(node.shape(0))}); }

ValueId range(Node& node) {
  const DType dtype = common_type(node);
  const auto number = [&](size_t i) {
    if (!is_real(dtype)) return static_cast<double>(node.constant_integer(i));
    if (node.constant(i).size() != 1) refuse("input {} must hold one value", i);
    return static_cast<double>(node.constant(i).real_at(0));
  };
  const double count = std::ceil((number(1) - number(0)) / number(2));
  if (!std::isfinite(count) || count > kMaxExtent) refuse("it has no end, or more than 2^31 elements");
  return node.map(dtype, {static_cast<int64_t>(std::max(count, 0.0))}, [&](const Index& at) {
    if (!is_real(dtype)) return at[0] * node.constant_integer(2) + node.constant_integer(0);
    return as_real(at[0]) * ir::real(static_cast<float>(number(2))) + ir::real(static_cast<float>(number(0)));
  });
}

ValueId identity(Node& node) { return node.tensor_or_sequence(0); }

ValueId eye_like(Node& node) {
  if (node.shape(0).size() != 2) refuse("its input must be a matrix, but is {}", to_string(node.shape(0)));
  const auto named = node.attribute<int64_t>("dtype");
  const DType dtype = named ? onnx::working_type(onnx::ElementType{*named}) : node.dtype(0);
  const Expr diagonal = ir::integer(node.integer("k", 0));
  return node.map(dtype, node.shape(0), [&](const Index& at) {
    const Expr truth = equal(at[1] - at[0], diagonal);
    return is_real(dtype) ? as_real(truth) : truth;
  });
}

ValueId dropout(Node& node) {
  if (node.has_input(2) && node.constant_integer(2) != 0)
    refuse("it is in training mode; export the model for inference");
  node.ignore("ratio");
  node.ignore("seed");
  node.ignore_input(1);
  if (node.output_is_read(1)) {
    node.set_output(1, node.map(DType::boolean, node.shape(0), [](const Index&) { return ir::integer(1); }));
  }
  return node.input(0);
}

}  // namespace

OperatorTable constant_operators() {
  return {
      {"Constant", {constant, "Not sparse, and not of strings."}},
      {"ConstantOfShape", {constant_of_shape, "", {0}}},
      {"Dropout", {dropout, "Not in training mode.", {2}}},
      {"EyeLike", eye_like},
      {"Identity", identity},
      {"Range", {range, "", {0, 1, 2}}},
      {"Shape", shape},
      {"Size", size},
  };
}

}  // namespace foveal::importer::ops
