#pragma once

#include "import/caffe/blobs.h"
#include "import/caffe/prototxt.h"
#include "import/onnx/model.h"

namespace foveal::importer::caffe {

using Integers = std::vector<int64_t>;

/// A tensor of the ONNX model. Its extents stay open until the model is lowered, so the input's size may change.
struct Value {
  std::string name;
  size_t rank = 0;
};
using Values = std::vector<Value>;

/// A layer on its way to ONNX nodes, which all get its name.
class Layer {
 public:
  Layer(const Field& definition, std::string name, Values bottoms, size_t top_count, Blobs& blobs, onnx::Model& model)
      : definition_(definition),
        name_(std::move(name)),
        bottoms_(std::move(bottoms)),
        top_count_(top_count),
        blobs_(blobs),
        model_(model) {}

  /// Such as "convolution_param".
  const Field& parameters(std::string_view name) const { return definition_.message(name); }
  size_t top_count() const { return top_count_; }
  /// At least one.
  const Values& bottoms() const;
  /// The only one.
  const Value& bottom() const;
  /// An axis of the first bottom, which counts from the end if it is negative.
  size_t axis(int64_t given) const;

  /// The layer's learnt blobs, of which there must be just so many.
  std::vector<Tensor> weights(size_t count);
  /// The blob in the shape that the definition implies, where -1 is an extent that it leaves open.
  Value constant(const Tensor& blob, Shape shape);
  Value constant(Tensor tensor);
  Value scalar(float value) { return constant(Tensor::of(DType::f32, {}, std::vector{value})); }
  Value integers(const Integers& values) { return constant(Tensor::of(DType::i64, {std::ssize(values)}, values)); }

  /// The result has the rank of the first input, unless another is given.
  Value node(std::string type, const Values& inputs, std::vector<onnx::Attribute> attributes = {},
             std::optional<size_t> rank = std::nullopt);
  /// A node with an output for each of the layer's tops.
  Values node_for_tops(std::string type, const Values& inputs, std::vector<onnx::Attribute> attributes);

 private:
  std::string fresh_name(size_t output) const;

  const Field& definition_;
  std::string name_;
  Values bottoms_;
  size_t top_count_;
  Blobs& blobs_;
  onnx::Model& model_;
};

/// Gives a value for each top.
using Translation = Values (*)(Layer&);
/// By type, in lower case and without underscores, which suits both "InnerProduct" and the older INNER_PRODUCT.
using LayerTable = std::map<std::string_view, Translation>;

LayerTable window_layers();
LayerTable elementwise_layers();
LayerTable layout_layers();

}  // namespace foveal::importer::caffe
