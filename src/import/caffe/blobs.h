#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/tensor.h"
#include "import/onnx/wire.h"

namespace foveal::importer::caffe {

/// The weights in a .caffemodel, by layer. It points into the file. Its own copy of the network is not read: as in
/// Caffe, the .prototxt says what runs. Damage gives model errors or protozero's exceptions.
class Blobs {
 public:
  explicit Blobs(std::span<const std::byte> caffemodel);

  /// Those of the next layer of that name that has any. Old files give every blob four axes, with ones in front.
  std::vector<Tensor> take(const std::string& layer);

 private:
  std::map<std::string, std::deque<std::vector<onnx::Reader>>> layers_;
};

}  // namespace foveal::importer::caffe
