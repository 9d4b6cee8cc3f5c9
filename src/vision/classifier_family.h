#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "import/import.h"
#include "vision/input.h"

namespace foveal::vision {

/// How a classifier's input is prepared. `plain` does nothing but resize.
enum class ClassifierFamily : uint8_t { ultralytics, torchvision, timm, vit, caffe, plain };

std::string_view name_of(ClassifierFamily family);
/// "ultralytics|torchvision|..."
std::string classifier_family_names();
std::optional<ClassifierFamily> find_classifier_family(std::string_view name);
/// Throws a usage error that lists the names.
ClassifierFamily classifier_family_named(std::string_view name);

struct Preparation {
  ClassifierFamily family = ClassifierFamily::plain;
  ir::Resample conventions;
  /// Where the file does not state its preparation: the program that wrote it, whose usual one this is.
  std::string_view writer;
};

/// The conventions of the `given` family, or else of the file. Throws a model error that names --family where neither
/// the file nor `options` say what the network expects.
Preparation recognise_preparation(const importer::ModelFile& file, const ir::Graph& graph,
                                  std::optional<ClassifierFamily> given, const InputOptions& options);

/// Whether the file's first output is declared as one row for each image.
bool declares_classes(const importer::ModelFile& file);

}  // namespace foveal::vision
