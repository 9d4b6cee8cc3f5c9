#pragma once

#include "import/onnx/model.h"

namespace foveal::test {

using Names = std::vector<std::string>;
using Attributes = std::vector<importer::onnx::Attribute>;
using Ints = std::vector<int64_t>;

/// Writes a small ONNX file, with its parts in the order of the calls.
class ModelWriter {
 public:
  explicit ModelWriter(int64_t opset = 17) : opset_(opset) {}

  /// An extent of importer::kDynamic is written as a name.
  ModelWriter& input(const std::string& name, const Shape& shape, DType dtype = DType::f32);
  ModelWriter& output(const std::string& name, DType dtype = DType::f32);
  ModelWriter& weight(const std::string& name, const Tensor& tensor);
  /// A float32 weight whose bytes lie in another file.
  ModelWriter& external_weight(const std::string& name, const Shape& shape, const std::string& location,
                               const std::string& offset = "0");
  /// The node is named after its first output, with "/node" added.
  ModelWriter& node(const std::string& type, const Names& inputs, const Names& outputs,
                    const Attributes& attributes = {});
  ModelWriter& metadata(const std::string& key, const std::string& value);

  std::string bytes() const;
  /// Parsed under the name "test.onnx".
  importer::ModelFile file() const;

 private:
  int64_t opset_;
  std::string graph_;
  std::string metadata_;
};

importer::ModelFile parse(std::string_view bytes);

Tensor reals(Shape shape, const std::vector<float>& values);
Tensor integers(Shape shape, const Ints& values, DType dtype = DType::i64);
/// A vector of int64.
Tensor list(const Ints& values);
/// 0, 1, 2... as float32.
Tensor counting(Shape shape);

}  // namespace foveal::test
