// One node at a time, against what ONNX Runtime gives for it.
#include "import/writer/expect.h"
#include "import/writer/model_writer.h"
#include "ir/evaluate.h"

namespace foveal::test {
namespace {

struct Operator {
  std::string type;
  int64_t opset = 0;
  Attributes attributes;
};

/// The first input is the graph's and the others are weights. An empty Tensor() is an input left out.
void check(const Operator& op, const std::vector<Tensor>& inputs, const std::vector<Tensor>& expected) {
  SCOPED_TRACE(op.type);
  const bool all_constant = op.type == "ConstantOfShape" || op.type == "Range";
  ModelWriter model(op.opset);
  Names read;
  Names written;
  std::vector<Tensor> fed;
  for (const Tensor& tensor : inputs) {
    read.push_back(tensor.data() != nullptr ? fmt::format("in{}", read.size()) : "");
    if (read.size() == 1 && !all_constant) {
      model.input(read.back(), tensor.shape(), fed.emplace_back(tensor).dtype());
    } else if (!read.back().empty()) {
      model.weight(read.back(), tensor);
    }
  }
  for (const Tensor& tensor : expected)
    model.output(written.emplace_back(fmt::format("out{}", written.size())), tensor.dtype());

  const ir::Graph graph = model.node(op.type, read, written, op.attributes).file().lower();
  ir::verify(graph);
  const std::vector<Tensor> outputs = ir::evaluate(graph, fed);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(agrees(outputs[i], expected[i]));
}

const Tensor kMixed = reals({4}, {-2, -0.5F, 0, 1.5F});

TEST(Operators, RealFunctions) {
  check({"Abs", 17}, {kMixed}, {reals({4}, {2, 0.5F, 0, 1.5F})});
  check({"Neg", 17}, {kMixed}, {reals({4}, {2, 0.5F, 0, -1.5F})});
  check({"Ceil", 17}, {kMixed}, {reals({4}, {-2, 0, 0, 2})});
  check({"Floor", 17}, {kMixed}, {reals({4}, {-2, -1, 0, 1})});
  check({"Round", 17}, {kMixed}, {reals({4}, {-2, 0, 0, 2})});
  check({"Sign", 17}, {kMixed}, {reals({4}, {-1, -1, 0, 1})});
  check({"Exp", 17}, {kMixed}, {reals({4}, {0.1353353F, 0.6065307F, 1, 4.481689F})});
  check({"Erf", 17}, {kMixed}, {reals({4}, {-0.9953223F, -0.5204999F, 0, 0.9661052F})});
  check({"Sin", 17}, {kMixed}, {reals({4}, {-0.9092974F, -0.4794255F, 0, 0.997495F})});
  check({"Cos", 17}, {kMixed}, {reals({4}, {-0.4161468F, 0.8775826F, 1, 0.0707372F})});
  check({"Tanh", 17}, {kMixed}, {reals({4}, {-0.9640276F, -0.4621172F, 0, 0.9051482F})});
  check({"Sigmoid", 17}, {kMixed}, {reals({4}, {0.1192029F, 0.3775407F, 0.5F, 0.8175744F})});
  check({"Log", 17}, {reals({3}, {0.25F, 1, 4})}, {reals({3}, {-1.386294F, 0, 1.386294F})});
  check({"Sqrt", 17}, {reals({3}, {0.25F, 1, 4})}, {reals({3}, {0.5F, 1, 2})});
  check({"Reciprocal", 17}, {reals({3}, {0.25F, 1, 4})}, {reals({3}, {4, 1, 0.25F})});
}

TEST(Operators, Activations) {
  check({"Relu", 17}, {kMixed}, {reals({4}, {0, 0, 0, 1.5F})});
  check({"HardSwish", 17}, {kMixed}, {reals({4}, {-0.3333333F, -0.2083333F, 0, 1.125F})});
  check({"HardSigmoid", 17}, {kMixed}, {reals({4}, {0.09999999F, 0.4F, 0.5F, 0.8F})});
  check({"Elu", 17}, {kMixed}, {reals({4}, {-0.8646647F, -0.3934693F, 0, 1.5F})});
  check({"Selu", 17}, {kMixed}, {reals({4}, {-1.520167F, -0.6917582F, 0, 1.576051F})});
  check({"Softsign", 17}, {kMixed}, {reals({4}, {-0.6666667F, -0.3333333F, 0, 0.6F})});
  check({"Softplus", 17}, {kMixed}, {reals({4}, {0.126928F, 0.474077F, 0.6931472F, 1.701413F})});
  check({"Mish", 18}, {kMixed}, {reals({4}, {-0.2525015F, -0.2207438F, 0, 1.403378F})});
  check({"Gelu", 20}, {kMixed}, {reals({4}, {-0.04550028F, -0.1542688F, 0, 1.399789F})});
  check({"Gelu", 20, {{"approximate", "tanh"}}}, {kMixed}, {reals({4}, {-0.04540235F, -0.154286F, 0, 1.399572F})});
  check({"LeakyRelu", 17, {{"alpha", 0.1F}}}, {kMixed}, {reals({4}, {-0.2F, -0.05F, 0, 1.5F})});
  check({"PRelu", 17}, {kMixed, reals({1}, {0.5F})}, {reals({4}, {-1, -0.25F, 0, 1.5F})});
  check({"Clip", 9, {{"min", -1.0F}, {"max", 1.0F}}}, {kMixed}, {reals({4}, {-1, -0.5F, 0, 1})});
  check({"Clip", 17}, {kMixed, {}, reals({}, {1})}, {reals({4}, {-2, -0.5F, 0, 1})});
}

TEST(Operators, ArithmeticBroadcasts) {
  check({"Sub", 17}, {reals({2, 1}, {10, 20}), counting({3})}, {reals({2, 3}, {10, 9, 8, 20, 19, 18})});
  check({"Div", 17}, {counting({2, 1, 2}), reals({2}, {2, 4})}, {reals({2, 1, 2}, {0, 0.25F, 1, 0.75F})});
  check({"Mul", 17}, {kMixed, reals({}, {2})}, {reals({4}, {-4, -1, 0, 3})});
  check({"Pow", 17}, {kMixed, reals({}, {2})}, {reals({4}, {4, 0.25F, 0, 2.25F})});
  check({"Pow", 17}, {reals({3}, {0.25F, 1, 4}), reals({3}, {0.5F, 3, -1})}, {reals({3}, {0.5F, 1, 0.25F})});
  check({"Mean", 17}, {counting({2}), counting({2, 1}), reals({}, {5})}, {reals({2, 2}, {1.666667F, 2, 2, 2.333333F})});
  check({"Sum", 17}, {counting({2}), counting({2, 1}), reals({}, {5})}, {reals({2, 2}, {5, 6, 6, 7})});
  check({"Max", 17}, {kMixed, reals({}, {0}), reals({4}, {1, -1, -1, 1})}, {reals({4}, {1, 0, 0, 1.5F})});
  check({"Min", 17}, {kMixed, reals({}, {0})}, {reals({4}, {-2, -0.5F, 0, 0})});
}

TEST(Operators, IntegersTruncateAndWrap) {
  check({"Div", 17}, {list({7, -7}), integers({}, {2})}, {list({3, -3})});
  check({"Mod", 17}, {list({7, -7}), integers({}, {-3})}, {list({-2, -1})});
  check({"Mod", 17, {{"fmod", 1}}}, {list({7, -7}), integers({}, {-3})}, {list({1, -1})});
  check({"Add", 17}, {integers({2}, {200, 3}, DType::u8), integers({}, {100}, DType::u8)},
        {integers({2}, {44, 103}, DType::u8)});
  check({"Cast", 17, {{"to", 6}}}, {kMixed}, {integers({4}, {-2, 0, 0, 1}, DType::i32)});
  check({"Cast", 17, {{"to", 9}}}, {kMixed}, {integers({4}, {1, 1, 0, 1}, DType::boolean)});
  check({"Cast", 17, {{"to", 3}}}, {list({200, -1})}, {integers({2}, {-56, -1}, DType::i8)});
}

TEST(Operators, Logic) {
  check({"Equal", 17}, {kMixed, reals({}, {0})}, {integers({4}, {0, 0, 1, 0}, DType::boolean)});
  check({"Less", 17}, {kMixed, reals({}, {0})}, {integers({4}, {1, 1, 0, 0}, DType::boolean)});
  check({"LessOrEqual", 17}, {kMixed, reals({}, {0})}, {integers({4}, {1, 1, 1, 0}, DType::boolean)});
  check({"Greater", 17}, {kMixed, reals({}, {0})}, {integers({4}, {0, 0, 0, 1}, DType::boolean)});
  check({"GreaterOrEqual", 17}, {kMixed, reals({}, {0})}, {integers({4}, {0, 0, 1, 1}, DType::boolean)});
  check({"And", 17}, {integers({2, 1}, {0, 1}, DType::boolean), integers({2}, {0, 1}, DType::boolean)},
        {integers({2, 2}, {0, 0, 0, 1}, DType::boolean)});
  check({"Or", 17}, {integers({2, 1}, {0, 1}, DType::boolean), integers({2}, {0, 1}, DType::boolean)},
        {integers({2, 2}, {0, 1, 1, 1}, DType::boolean)});
  check({"Xor", 17}, {integers({2, 1}, {0, 1}, DType::boolean), integers({2}, {0, 1}, DType::boolean)},
        {integers({2, 2}, {0, 1, 1, 0}, DType::boolean)});
  check({"Not", 17}, {integers({2}, {0, 1}, DType::boolean)}, {integers({2}, {1, 0}, DType::boolean)});
  check({"Where", 17}, {integers({2, 1}, {0, 1}, DType::boolean), counting({2}), reals({}, {9})},
        {reals({2, 2}, {9, 9, 0, 1})});
}

TEST(Operators, ShapesAndConstants) {
  check({"Shape", 17, {{"start", -2}}}, {counting({2, 3, 4})}, {list({3, 4})});
  check({"Size", 17}, {counting({2, 3})}, {integers({}, {6})});
  check({"ConstantOfShape", 17}, {list({1, 2})}, {reals({1, 2}, {0, 0})});
  check({"Range", 17}, {integers({}, {10}), integers({}, {3}), integers({}, {-3})}, {list({10, 7, 4})});
  check({"Dropout", 7, {{"ratio", 0.5F}}}, {kMixed}, {reals({4}, {-2, -0.5F, 0, 1.5F})});
}

TEST(Operators, Layout) {
  check({"Reshape", 17}, {counting({2, 1, 3}), list({0, -1})}, {reals({2, 3}, {0, 1, 2, 3, 4, 5})});
  check({"Flatten", 17, {{"axis", 2}}}, {counting({1, 2, 2})}, {reals({2, 2}, {0, 1, 2, 3})});
  check({"Squeeze", 17}, {counting({1, 2, 1}), list({-1})}, {reals({1, 2}, {0, 1})});
  check({"Unsqueeze", 11, {{"axes", Ints{2, 0}}}}, {counting({2})}, {reals({1, 2, 1}, {0, 1})});
  check({"Transpose", 17, {{"perm", Ints{2, 0, 1}}}}, {counting({1, 2, 3})}, {reals({3, 1, 2}, {0, 3, 1, 4, 2, 5})});
  check({"Concat", 17, {{"axis", -1}}}, {counting({2, 1}), counting({2, 0}), counting({2, 2})},
        {reals({2, 3}, {0, 0, 1, 1, 2, 3})});
  check({"Split", 18, {{"num_outputs", 2}}}, {counting({5})}, {reals({3}, {0, 1, 2}), reals({2}, {3, 4})});
  check({"Split", 11, {{"axis", 1}, {"split", Ints{1, 2}}}}, {counting({2, 3})},
        {reals({2, 1}, {0, 3}), reals({2, 2}, {1, 2, 4, 5})});
  check({"Slice", 9, {{"starts", Ints{1}}, {"ends", Ints{100}}, {"axes", Ints{1}}}}, {counting({2, 4})},
        {reals({2, 3}, {1, 2, 3, 5, 6, 7})});
  check({"Slice", 17}, {counting({2, 5}), list({-1, 0}), list({-100, 1}), list({1, 0}), list({-2, 1})},
        {reals({1, 3}, {4, 2, 0})});
}

TEST(Operators, Indexing) {
  check({"Expand", 17}, {counting({2, 1}), list({1, 1, 2})}, {reals({1, 2, 2}, {0, 0, 1, 1})});
  check({"Tile", 17}, {counting({1, 2}), list({2, 2})}, {reals({2, 4}, {0, 1, 0, 1, 0, 1, 0, 1})});
  check({"Gather", 17, {{"axis", 1}}}, {counting({2, 3}), integers({1, 2}, {-1, 0})}, {reals({2, 1, 2}, {2, 0, 5, 3})});
  check({"GatherElements", 17, {{"axis", 1}}}, {counting({2, 3}), integers({2, 1}, {2, -2})}, {reals({2, 1}, {2, 4})});
  check({"GatherND", 17}, {counting({2, 2, 2}), integers({2, 2}, {1, -2, 0, 1})}, {reals({2, 2}, {4, 5, 2, 3})});
  check({"GatherND", 17, {{"batch_dims", 1}}}, {counting({2, 3}), integers({2, 1}, {2, 0})}, {reals({2}, {2, 3})});
  check({"Pad", 17}, {counting({2, 2}), list({0, 1, -1, 2}), reals({}, {9})}, {reals({1, 5}, {9, 0, 1, 9, 9})});
  check({"Pad", 17, {{"mode", "reflect"}}}, {counting({3}), list({2, 2})}, {reals({7}, {2, 1, 0, 1, 2, 1, 0})});
  check({"Pad", 9, {{"pads", Ints{1, 2}}, {"mode", "edge"}}}, {counting({3})}, {reals({6}, {0, 0, 1, 2, 2, 2})});
  check({"DepthToSpace", 17, {{"blocksize", 2}}}, {counting({1, 8, 1, 1})},
        {reals({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7})});
  check({"DepthToSpace", 17, {{"blocksize", 2}, {"mode", "CRD"}}}, {counting({1, 8, 1, 1})},
        {reals({1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7})});
  check({"SpaceToDepth", 17, {{"blocksize", 2}}}, {counting({1, 2, 2, 2})},
        {reals({1, 8, 1, 1}, {0, 4, 1, 5, 2, 6, 3, 7})});
}

TEST(Operators, Convolutions) {
  check({"Conv", 17, {{"group", 2}}}, {counting({1, 2, 2, 3}), counting({2, 1, 2, 2}), reals({2}, {1, -1})},
        {reals({1, 2, 1, 2}, {20, 26, 182, 204})});
  check({"Conv", 17, {{"auto_pad", "SAME_LOWER"}, {"strides", Ints{2, 2}}}},
        {counting({1, 1, 3, 3}), counting({1, 1, 2, 2})}, {reals({1, 1, 2, 2}, {0, 8, 21, 43})});
  check({"Conv", 17, {{"dilations", Ints{3}}, {"pads", Ints{1, 0}}}}, {counting({1, 1, 6}), counting({1, 1, 2})},
        {reals({1, 1, 4}, {2, 3, 4, 5})});
  check({"ConvTranspose", 17, {{"strides", Ints{2, 2}}}},
        {counting({1, 2, 1, 2}), counting({2, 1, 2, 2}), reals({1}, {1})},
        {reals({1, 1, 2, 4}, {9, 11, 13, 17, 13, 15, 21, 25})});
  check(
      {"ConvTranspose",
       17,
       {{"group", 2}, {"strides", Ints{3}}, {"dilations", Ints{2}}, {"pads", Ints{2, 1}}, {"output_padding", Ints{1}}}},
      {counting({1, 2, 2}), counting({2, 2, 3}), counting({4})},
      {reals({1, 4, 6}, {0, 0, 0, 1, 0, 2, 1, 4, 1, 5, 1, 6, 16, 20, 18, 23, 2, 26, 23, 30, 25, 33, 3, 36})});
}

TEST(Operators, Pools) {
  check({"MaxPool", 17, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}, {"ceil_mode", 1}}},
        {counting({1, 1, 3, 3})}, {reals({1, 1, 2, 2}, {4, 5, 7, 8})});
  check({"AveragePool", 17, {{"kernel_shape", Ints{3}}, {"pads", Ints{1, 1}}}}, {counting({1, 1, 3})},
        {reals({1, 1, 3}, {0.5F, 1, 1.5F})});
  check({"AveragePool", 17, {{"kernel_shape", Ints{3}}, {"pads", Ints{1, 1}}, {"count_include_pad", 1}}},
        {counting({1, 1, 3})}, {reals({1, 1, 3}, {0.3333333F, 1, 1})});
  check({"GlobalAveragePool", 17}, {counting({1, 2, 2, 2})}, {reals({1, 2, 1, 1}, {1.5F, 5.5F})});
  check({"GlobalMaxPool", 17}, {counting({1, 2, 3})}, {reals({1, 2, 1}, {2, 5})});
}

TEST(Operators, MatrixProducts) {
  check({"MatMul", 17}, {counting({2, 1, 3}), counting({3, 2})}, {reals({2, 1, 2}, {10, 13, 28, 40})});
  check({"MatMul", 17}, {counting({2, 3}), counting({2, 3, 1})}, {reals({2, 2, 1}, {5, 14, 14, 50})});
  check({"MatMul", 17}, {counting({2, 3}), counting({3})}, {reals({2}, {5, 14})});
  check({"Gemm", 17, {{"transB", 1}, {"beta", 2.0F}}}, {counting({2, 3}), counting({2, 3}), reals({2}, {1, 2})},
        {reals({2, 2}, {7, 18, 16, 54})});
  check({"Gemm", 17, {{"transA", 1}, {"alpha", 0.5F}}}, {counting({3, 2}), counting({3, 2}), reals({2, 1}, {1, 2})},
        {reals({2, 2}, {11, 14, 15, 19.5F})});
}

TEST(Operators, Normalisation) {
  check({"BatchNormalization", 17},
        {counting({1, 2, 2}), reals({2}, {1, 2}), reals({2}, {0, 1}), reals({2}, {1, 2}), reals({2}, {4, 9})},
        {reals({1, 2, 2}, {-0.4999994F, 0, 1, 1.666666F})});
  check({"InstanceNormalization", 17}, {counting({1, 2, 2}), reals({2}, {1, 2}), reals({2}, {0, 1})},
        {reals({1, 2, 2}, {-0.99998F, 0.99998F, -0.9999599F, 2.99996F})});
  check({"LayerNormalization", 17}, {reals({1, 3}, {1, 2, 6}), reals({3}, {1, 2, 3}), reals({3}, {0, 0, 1})},
        {reals({1, 3}, {-0.9258191F, -0.9258191F, 5.166186F})});
  check({"LRN", 17, {{"size", 3}, {"alpha", 0.5F}}}, {counting({1, 4, 1, 1})},
        {reals({1, 4, 1, 1}, {0, 0.6347007F, 0.8107201F, 1.263774F})});
  check({"Softmax", 11}, {counting({1, 2, 2})}, {reals({1, 2, 2}, {0.0320586F, 0.08714432F, 0.2368828F, 0.6439143F})});
  check({"Softmax", 17, {{"axis", 1}}}, {counting({1, 2, 2})},
        {reals({1, 2, 2}, {0.1192029F, 0.1192029F, 0.880797F, 0.880797F})});
  check({"LogSoftmax", 17}, {reals({2}, {1000, 1001})}, {reals({2}, {-1.313262F, -0.3132617F})});
}

TEST(Operators, Reductions) {
  check({"ReduceMax", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})}, {reals({2}, {2, 5})});
  check({"ReduceMin", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})}, {reals({2}, {0, 3})});
  check({"ReduceMean", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})}, {reals({2}, {1, 4})});
  check({"ReduceProd", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})}, {reals({2}, {0, 60})});
  check({"ReduceL1", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})}, {reals({2}, {3, 12})});
  check({"ReduceL2", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})},
        {reals({2}, {2.236068F, 7.071068F})});
  check({"ReduceSumSquare", 17, {{"axes", Ints{-1}}, {"keepdims", 0}}}, {counting({2, 3})}, {reals({2}, {5, 50})});
  check({"ReduceSum", 17}, {counting({2, 3})}, {reals({1, 1}, {15})});
  check({"ReduceSum", 17}, {counting({2, 1, 2}), list({0, 2})}, {reals({1, 1, 1}, {6})});
  check({"CumSum", 17, {{"reverse", 1}, {"exclusive", 1}}}, {counting({4}), integers({}, {0})},
        {reals({4}, {6, 5, 3, 0})});
}

TEST(Operators, Ranking) {
  check({"ArgMax", 17, {{"select_last_index", 1}}}, {reals({3}, {1, 3, 3})}, {list({2})});
  check({"ArgMin", 17, {{"axis", 1}, {"keepdims", 0}}}, {reals({1, 3}, {2, 1, 1})}, {list({1})});
  check({"TopK", 17}, {reals({4}, {1, 3, 2, 3}), list({3})}, {reals({3}, {3, 3, 2}), list({1, 3, 2})});
}

TEST(Operators, Resize) {
  check({"Resize", 17, {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}},
        {counting({1, 1, 1, 2}), {}, reals({4}, {1, 1, 2, 2})}, {reals({1, 1, 2, 4}, {0, 0, 1, 1, 0, 0, 1, 1})});
  check({"Resize", 17}, {counting({3}), {}, {}, list({5})}, {reals({5}, {0, 0, 1, 2, 2})});
  check({"Upsample", 9}, {counting({1, 2}), reals({2}, {1, 3})}, {reals({1, 6}, {0, 0, 0, 1, 1, 1})});
  check({"Resize", 17, {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}}},
        {counting({2, 2}), {}, {}, list({3, 3})}, {reals({3, 3}, {0, 0.5F, 1, 1, 1.5F, 2, 2, 2.5F, 3})});
  check({"Resize", 17, {{"mode", "linear"}}}, {counting({1, 2}), {}, reals({2}, {1, 2})},
        {reals({1, 4}, {0, 0.25F, 0.75F, 1})});
  check({"Resize", 17, {{"mode", "cubic"}}}, {counting({1, 3}), {}, reals({2}, {1, 2})},
        {reals({1, 6}, {-0.1054688F, 0.1914062F, 0.6679688F, 1.332031F, 1.808594F, 2.105469F})});
}

}  // namespace
}  // namespace foveal::test
