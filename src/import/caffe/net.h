#pragma once

#include "import/onnx/model.h"

namespace foveal::importer::caffe {

/// The network in its test phase, as ONNX nodes. Throws model errors, which name neither file.
onnx::Model read_net(std::string_view prototxt, std::span<const std::byte> caffemodel);

struct NetFiles {
  std::filesystem::path prototxt;
  std::filesystem::path caffemodel;
};

/// Both files of a Caffe model, given either. Nothing for a path with another extension.
std::optional<NetFiles> files_of(const std::filesystem::path& path);

}  // namespace foveal::importer::caffe
