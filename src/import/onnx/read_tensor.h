#pragma once

#include "import/onnx/model.h"
#include "import/onnx/wire.h"

namespace foveal::importer::onnx {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a TensorProto in its working type.
NamedTensor read_tensor(Reader message, const DataSource& data);

/// Reads a StringStringEntryProto.
std::pair<std::string, std::string> read_entry(Reader message);

}  // namespace foveal::importer::onnx
