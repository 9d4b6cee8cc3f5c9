#include "import/caffe/net.h"

namespace foveal::importer::caffe {

namespace fs = std::filesystem;

std::optional<NetFiles> files_of(const fs::path& path) {
  const bool is_definition = path.extension() == ".prototxt";
  if (!is_definition && path.extension() != ".caffemodel") return std::nullopt;
  const auto paired_with = [&](const fs::path& other) {
    return is_definition ? NetFiles{path, other} : NetFiles{other, path};
  };
  const fs::path namesake = fs::path(path).replace_extension(is_definition ? ".caffemodel" : ".prototxt");
  std::error_code error;
  if (!fs::exists(path, error)) return NetFiles{path, path};  // opening it says what is wrong
  if (fs::exists(namesake, error)) return paired_with(namesake);

  // Model zoos publish a folder with the weights, a deploy.prototxt or NAME_deploy.prototxt, and others for training.
  std::vector<fs::path> weights;
  std::vector<fs::path> definitions;
  for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", error), end;
       !error && entry != end; entry.increment(error)) {
    const fs::path& file = entry->path();
    if (file.extension() == ".caffemodel") weights.push_back(file);
    if (file.extension() == ".prototxt" && to_utf8(file.stem()).find("deploy") != std::string::npos) {
      definitions.push_back(file);
    }
  }
  const bool is_plain = weights.size() == 1 && definitions.size() == 1;
  if (is_plain && (!is_definition || definitions[0].filename() == path.filename())) {
    return paired_with(is_definition ? weights[0] : definitions[0]);
  }
  fail(ErrorKind::model, "{}: a Caffe model needs its {} too, as {}", to_utf8(path),
       is_definition ? "weights" : "definition", to_utf8(namesake));
}

}  // namespace foveal::importer::caffe
