#include <algorithm>
#include <cmath>

#include "import/writer/expect.h"
#include "import/writer/model_writer.h"
#include "ir/evaluate.h"

namespace foveal::test {
namespace {

using importer::kDynamic;

ModelWriter from_x_to_y(const Shape& shape) { return ModelWriter().input("x", shape).output("y"); }

template <class Primitive>
int64_t count_of(const ir::Graph& graph) {
  return std::ranges::count_if(graph.ops, [](const ir::Op& op) { return op.as<Primitive>() != nullptr; });
}

testing::AssertionResult is_refused(const ModelWriter& model, std::initializer_list<std::string_view> words) {
  return fails(ErrorKind::model, words, [&] { model.file().lower(); });
}

TEST(Lowering, ArithmeticOnShapesLeavesNoWork) {
  const auto model = from_x_to_y({kDynamic, 2, 3})
                         .weight("zero", list({0}))
                         .weight("rest", list({-1}))
                         .node("Shape", {"x"}, {"shape"})
                         .node("Gather", {"shape", "zero"}, {"batch"})
                         .node("Concat", {"batch", "rest"}, {"flat"}, {{"axis", 0}})
                         .node("Reshape", {"x", "flat"}, {"y"});
  const ir::Graph graph = model.file().lower({{"x", {5, 2, 3}}});
  EXPECT_EQ(graph.ops.size(), 1U);
  EXPECT_EQ(graph.origins.size(), 4U);
  EXPECT_EQ(graph[graph.outputs[0].value].shape, (Shape{5, 6}));
}

TEST(Lowering, AProductWithWeightsIsAConvolution) {
  const auto model = from_x_to_y({2, 5, 3}).weight("w", counting({3, 4})).node("MatMul", {"x", "w"}, {"y"});
  const ir::Graph graph = model.file().lower();
  EXPECT_EQ(count_of<ir::Conv>(graph), 1);
  EXPECT_EQ(count_of<ir::Reduce>(graph), 0);
}

TEST(Lowering, ProductsOfTwoActivations) {
  const auto model = from_x_to_y({2, 2}).node("MatMul", {"x", "x"}, {"square"});
  const auto graph =
      ModelWriter(model).node("Gemm", {"square", "x", "x"}, {"y"}, {{"transB", 1}, {"alpha", 2.0F}}).file().lower();
  EXPECT_TRUE(agrees(ir::evaluate(graph, {counting({2, 2})})[0], reals({2, 2}, {6, 27, 24, 93})));
}

TEST(Lowering, NearestResizeByAWholeNumberReadsNoTable) {
  const auto model =
      from_x_to_y({1, 2, 5, 7}).weight("s", reals({4}, {1, 1, 2, 3})).node("Resize", {"x", "", "s"}, {"y"});
  const ir::Graph graph = model.file().lower();
  ASSERT_EQ(graph.ops.size(), 1U);
  EXPECT_EQ(ir::inputs_of(graph.ops[0]).size(), 1U);
}

TEST(Lowering, HalfPrecisionStaysAtThePorts) {
  const auto model = ModelWriter()
                         .input("x", {1}, DType::f16)
                         .output("y", DType::f16)
                         .weight("large", integers({1}, {1024}, DType::f16))
                         .node("Mul", {"x", "large"}, {"beyond_half"})
                         .node("Div", {"beyond_half", "large"}, {"y"});
  const Tensor x = integers({1}, {300}, DType::f16);
  EXPECT_TRUE(agrees(ir::evaluate(model.file().lower(), {x})[0], x));
}

TEST(Lowering, LayerNormalisationFarFromZero) {
  const auto model =
      from_x_to_y({1, 2}).weight("one", reals({2}, {1, 1})).node("LayerNormalization", {"x", "one"}, {"y"});
  EXPECT_TRUE(agrees(ir::evaluate(model.file().lower(), {reals({1, 2}, {30000, 30004})})[0], reals({1, 2}, {-1, 1})));
}

TEST(Lowering, TopKPassesNaNOn) {
  const auto model = from_x_to_y({3}).weight("k", list({2})).node("TopK", {"x", "k"}, {"y", "where"});
  EXPECT_TRUE(agrees(ir::evaluate(model.file().lower(), {reals({3}, {1, NAN, 2})})[0], reals({2}, {NAN, 2})));
}

TEST(Lowering, OneErrorListsEveryUnsupportedOperator) {
  const auto model =
      from_x_to_y({1}).node("Unique", {"x"}, {"a"}).node("Mystery", {"a"}, {"b"}).node("Unique", {"b"}, {"y"});
  EXPECT_TRUE(
      is_refused(model, {"test.onnx", "opset 17", "Mystery (node 'b/node')", "Unique (node 'a/node' and 1 more)"}));
}

TEST(Lowering, WhatNobodyReadIsRefused) {
  EXPECT_TRUE(is_refused(from_x_to_y({1}).node("Relu", {"x"}, {"y"}, {{"leak", 0.1F}}), {"Relu 'y/node'", "'leak'"}));
  EXPECT_TRUE(is_refused(from_x_to_y({1}).node("Relu", {"x", "x"}, {"y"}), {"input 1"}));
  EXPECT_TRUE(is_refused(from_x_to_y({1}).node("Relu", {"x"}, {"unused", "y"}), {"output 1"}));
}

TEST(Lowering, NodesThatMakeNoSenseAreRefusedByName) {
  const auto base = from_x_to_y({2, 3}).input("n", {2}, DType::i64).weight("w", counting({4})).weight("far", list({7}));
  const auto refused = [&](const char* type, const Names& inputs, const Attributes& attributes, const char* word) {
    return is_refused(ModelWriter(base).node(type, inputs, {"y"}, attributes), {"test.onnx", "'y/node'", word});
  };
  EXPECT_TRUE(refused("Reshape", {"x", "n"}, {}, "only at run time"));
  EXPECT_TRUE(refused("Reshape", {"x", "far"}, {}, "2x3 cannot become 7"));
  EXPECT_TRUE(refused("Add", {"x", "w"}, {}, "do not broadcast"));
  EXPECT_TRUE(refused("Add", {"x", "n"}, {}, "mix"));
  EXPECT_TRUE(refused("Exp", {"n"}, {}, "must hold reals"));
  EXPECT_TRUE(refused("Gather", {"x", "far"}, {}, "index 7"));
  EXPECT_TRUE(refused("Softmax", {"x"}, {{"axis", 2}}, "no axis 2"));
  EXPECT_TRUE(refused("Softmax", {"x"}, {{"axis", "last"}}, "wrong type"));
  EXPECT_TRUE(refused("MatMul", {"x", "w"}, {}, "cannot be multiplied"));
  EXPECT_TRUE(refused("MatMul", {"x"}, {}, "missing"));
}

TEST(Lowering, SizesCannotOverflow) {
  for (const char* type : {"Expand", "Tile", "Reshape"}) {
    const auto model =
        from_x_to_y({1, 1}).weight("huge", list({INT64_MAX, 1LL << 32})).node(type, {"x", "huge"}, {"y"});
    EXPECT_TRUE(is_refused(model, {type, "2^31"}));
  }
  EXPECT_TRUE(
      is_refused(from_x_to_y({1}).weight("p", list({INT64_MAX, 1})).node("Pad", {"x", "p"}, {"y"}), {"too large"}));
  EXPECT_TRUE(is_refused(from_x_to_y({1LL << 35, 1LL << 35}).node("Relu", {"x"}, {"y"}), {"test.onnx"}));
}

TEST(Lowering, InputShapesAreResolvedOrExplained) {
  const auto file = from_x_to_y({kDynamic, 3, kDynamic}).node("Relu", {"x"}, {"y"}).file();
  EXPECT_TRUE(fails(ErrorKind::usage, {"--shape x=1x3x?"}, [&] { file.lower(); }));
  EXPECT_TRUE(fails(ErrorKind::usage, {"?x3x?", "1x4x5"}, [&] { file.lower({{"x", {1, 4, 5}}}); }));
  EXPECT_TRUE(fails(ErrorKind::usage, {"at least 1"}, [&] { file.lower({{"x", {0, 3, 5}}}); }));
  EXPECT_TRUE(fails(ErrorKind::usage, {"no input 'z'", "'x'"}, [&] { file.lower({{"z", {1}}}); }));
  EXPECT_EQ(from_x_to_y({kDynamic, 3}).node("Relu", {"x"}, {"y"}).file().resolve({}, 4).at("x"), (Shape{4, 3}));
}

}  // namespace
}  // namespace foveal::test
