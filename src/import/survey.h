// What a model's nodes tell before any shape is known. The nodes must be sorted.
#pragma once

#include "import/onnx/model.h"

namespace foveal::importer {

/// As the functions of ModelFile that have these names.
std::vector<std::string> deciding_inputs(const onnx::Model& model);
std::vector<std::string> notices(const onnx::Model& model);
bool mixes_images(const onnx::Model& model);

}  // namespace foveal::importer
