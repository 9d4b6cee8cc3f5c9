#include "import/model_files.h"

#include <set>

#include "import/budgets.h"
#include "import/caffe/net.h"
#include "import/onnx/data_folder.h"

namespace foveal::importer {

void visit_data_files(const std::filesystem::path& path, const std::function<void(const std::string&)>& visit) {
  const SharedBytes file = map_file(path, ErrorKind::model);
  onnx::DataFolder folder(path);
  ir::Budget budget(kReadingBudget);
  const auto contents = [&](const std::string& location) {
    visit(location);
    return folder.contents(location);
  };
  read_onnx(file.bytes, contents, budget);
}

std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path) {
  std::set<std::filesystem::path> files = {path};
  try {
    if (const auto net = caffe::files_of(path)) return {net->prototxt, net->caffemodel};
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return {path};  // a pipe can be read only once
    visit_data_files(path,
                     [&](const std::string& location) { files.insert(path.parent_path() / path_from_utf8(location)); });
  } catch (const Error&) {  // loading it says what is wrong
  }
  return {files.begin(), files.end()};
}

}  // namespace foveal::importer
