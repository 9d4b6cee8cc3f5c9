#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace foveal::importer {

/// Reads an ONNX file within a load's budget, and gives the location of its external data wherever it names one.
void visit_data_files(const std::filesystem::path& path, const std::function<void(const std::string&)>& visit);

/// Every file that opening the model reads: itself, and its external data or the other half of a Caffe model.
/// Of a model that cannot be read, those that are found before the error.
std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path);

}  // namespace foveal::importer
