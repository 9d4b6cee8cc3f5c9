// Attention is written as exporters write it, a product, a softmax and a product, which a pass then fuses.
#include <cmath>

#include "import/ops/elementwise.h"
#include "import/ops/matrix.h"
#include "import/ops/operators.h"
#include "import/ops/softmax.h"

namespace foveal::importer::ops {
namespace {

using ir::real;

/// Input `i` as [batch, heads, tokens, width]. One of three axes has its heads side by side in the last.
ValueId by_heads(Node& node, size_t i, const char* count_attribute) {
  const Shape shape = node.shape(i);
  const int64_t heads = node.integer(count_attribute, 0);
  const bool has_heads = shape.size() == 4 || (shape.size() == 3 && heads > 0 && shape[2] % heads == 0);
  if (!has_heads || element_count(shape) == 0) refuse("input {} of {} has no {} heads", i, to_string(shape), heads);
  if (shape.size() == 4) return node.real_input(i);
  const ValueId apart = node.builder().reshape(node.real_input(i), {shape[0], shape[1], heads, shape[2] / heads});
  return node.builder().transpose(apart, {0, 2, 1, 3});
}

ValueId shaped_like_input(Node& node, ValueId heads) {
  if (node.shape(0).size() == 4) return heads;
  const Shape shape = node.builder().shape(heads);
  return node.builder().reshape(node.builder().transpose(heads, {0, 2, 1, 3}),
                                {shape[0], shape[2], shape[1] * shape[3]});
}

/// The keys (1) or the values (2), after those of the cache, with a head for each head of the queries.
ValueId attended(Node& node, size_t i, const Shape& queries) {
  ValueId all = by_heads(node, i, "kv_num_heads");
  if (node.has_input(i + 3)) all = node.builder().concat({node.real_input(i + 3), all}, 2);
  node.set_output(i, all);
  const Shape shape = node.builder().shape(all);
  if (shape[0] != queries[0] || queries[1] % shape[1] != 0)
    refuse("queries of {} cannot attend to {}", to_string(queries), to_string(shape));
  if (shape[1] == queries[1]) return all;
  return node.map(DType::f32, with(shape, 1, queries[1]), [&](const Index& at) {
    return node.load(all, with(at, 1, floor_div(at[1], queries[1] / shape[1])));
  });
}

/// What is added to the score at [batch, head, query, key].
Expr mask_at(Node& node, const Shape& scores, const Index& at) {
  Expr bias = real(0);
  Expr allowed = ir::integer(1);
  if (node.has_input(3)) {
    const Shape mask = shape_of_rank(node, 3, 1);
    const int64_t keys = node.opset() >= 24 ? std::min(mask.back(), scores[3]) : scores[3];
    const Expr entry = node.broadcast(broadcastable(node, node.input(3), with(scores, 3, keys)), at);
    if (node.dtype(3) != DType::boolean) bias = as_real(entry);
    allowed = is_within(at[3], keys) * (node.dtype(3) == DType::boolean ? entry : allowed);
  }
  if (node.has_input(6)) {
    if (node.shape(6) != Shape{scores[0]}) refuse("it needs a number of keys for each entry of the batch");
    allowed = allowed * less(at[3], node.load(node.integer_input(6), {at[0]}));
  }
  if (node.flag("is_causal")) allowed = allowed * less(at[3], at[2] + (node.has_input(4) ? node.shape(4)[2] : 0) + 1);
  return select(allowed, bias, real(-INFINITY));
}

ValueId attention(Node& node) {
  node.ignore("softmax_precision");
  const float cap = node.real("softcap", 0);
  const int64_t stage = node.output_is_read(3) ? node.integer("qk_matmul_output_mode", 0) : 0;
  node.ignore("qk_matmul_output_mode");
  const bool is_masked = node.flag("is_causal") || node.has_input(3) || node.has_input(6);
  if ((cap != 0 && is_masked) || (node.flag("is_causal") && node.has_input(6)) ||
      (stage == 1 && (cap != 0 || is_masked)) || (node.output_is_read(3) && stage == 0 && cap != 0)) {
    refuse("releases of ONNX disagree on this combination of mask, softcap and output");
  }
  if (stage < 0 || stage > 3) refuse("there is no qk_matmul_output_mode {}", stage);
  if (node.has_input(4) != node.has_input(5)) refuse("it needs both past keys and past values");

  ir::Builder& builder = node.builder();
  const ValueId queries = by_heads(node, 0, "q_num_heads");
  const ValueId keys = attended(node, 1, builder.shape(queries));
  const ValueId values = attended(node, 2, builder.shape(queries));
  const float scale = node.real("scale", 1 / std::sqrt(static_cast<float>(builder.shape(queries)[3])));
  const ValueId products = matrix_product(node, queries, builder.transpose(keys, {0, 1, 3, 2}));
  const Shape shape = builder.shape(products);
  const auto then = [&](ValueId value, const std::function<Expr(const Expr&, const Index&)>& step) {
    return node.map(DType::f32, shape, [&](const Index& at) { return step(node.load(value, at), at); });
  };

  const ValueId scores = then(products, [&](const Expr& x, const Index&) { return x * real(scale); });
  const auto adjust = [&](const Expr& x, const Index& at) {
    return cap != 0 ? call(Fn::tanh, x / real(cap)) * real(cap) : x + mask_at(node, shape, at);
  };
  const ValueId logits = cap != 0 || is_masked ? then(scores, adjust) : scores;
  ValueId weights = softmax_over(node, logits, {3});
  // A query whose keys are all masked attends to nothing.
  if (node.has_input(3) || node.has_input(6))
    weights = then(weights, [](const Expr& x, const Index&) { return select(is_nan(x), real(0), x); });
  node.set_output(3, stage == 3 ? weights : (stage == 2 ? logits : scores));
  return shaped_like_input(node, matrix_product(node, weights, values));
}

ValueId rotary_embedding(Node& node) {
  const ValueId x = by_heads(node, 0, "num_heads");
  const Shape shape = node.builder().shape(x);
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  const int64_t width = given == 0 ? shape[3] : given;
  const int64_t half = width / 2;
  const bool by_position = node.has_input(3);
  const Shape table = shape_of_rank(node, 1, 2);
  if (width < 2 || width > shape[3] || width % 2 != 0 || node.shape(2) != table || table.back() != half ||
      element_count(table) == 0 || table.size() != (by_position ? 2U : 3U)) {
    refuse("tables of {} cannot rotate {} of {} features", to_string(table), width, shape[3]);
  }
  broadcastable(node, node.input(by_position ? 3 : 1),
                by_position ? Shape{shape[0], shape[2]} : Shape{shape[0], shape[2], half});

  const bool interleaved = node.flag("interleaved");
  const auto rotated = [&](const Index& at) {
    const Expr pair = interleaved ? floor_mod(floor_div(at[3], 2), half) : floor_mod(at[3], half);
    const Expr is_second = floor_mod(interleaved ? at[3] : floor_div(at[3], half), 2);
    const Expr partner = at[3] + (ir::integer(1) - is_second * 2) * (interleaved ? 1 : half);
    Index entry = {at[0], at[2]};
    if (by_position) entry = {from_front(node.broadcast(node.integer_input(3), entry), table[0])};
    entry.push_back(pair);
    const Expr own = node.load(x, at) * node.broadcast(node.real_input(1), entry);
    const Expr other = node.load(x, with(at, 3, partner)) * node.broadcast(node.real_input(2), entry);
    return select(is_within(at[3], width), select(is_second, own + other, own - other), node.load(x, at));
  };
  return shaped_like_input(node, node.map(DType::f32, shape, rotated));
}

}  // namespace

OperatorTable attention_operators() {
  return {
      {"Attention",
       {attention,
        "Not what releases of ONNX disagree on: `softcap` with a mask, `is_causal` with `nonpad_kv_seqlen`, and the "
        "scores as an output between those steps."}},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace foveal::importer::ops
