#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "cli/sources.h"
#include "tools/json.h"
#include "tools/npy.h"

namespace foveal::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

/// The file for each of the model's inputs, in their order.
Paths input_files(const Arguments& arguments, const importer::ModelFile& model) {
  const std::vector<importer::DeclaredPort>& ports = model.inputs();
  std::string names;
  for (const auto& port : ports) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", port.name);
  Paths files(ports.size());
  for (const std::string& text : arguments.inputs) {
    // Both a name and a path may hold '='.
    const auto port = std::ranges::find_if(ports, [&](const auto& each) { return text.starts_with(each.name + '='); });
    if (port == ports.end()) {
      fail(ErrorKind::usage, "--input takes NAME=FILE.npy, not '{}'; the inputs of {} are {}", text, model.name(),
           names);
    }
    std::filesystem::path& file = files[static_cast<size_t>(port - ports.begin())];
    if (!file.empty()) fail(ErrorKind::usage, "--input gives '{}' twice", port->name);
    file = path_from_utf8(text.substr(port->name.size() + 1));
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (files[i].empty()) fail(ErrorKind::usage, "{} needs --input {}=FILE.npy", model.name(), ports[i].name);
  }
  return files;
}

}  // namespace

void run(const Arguments& arguments, Console& console) {
  const auto file = importer::ModelFile::open(path_from_utf8(arguments.model));
  const Paths sources = input_files(arguments, file);
  const std::filesystem::path folder = path_from_utf8(arguments.output_folder);
  Paths results;
  for (size_t i = 0; i < file.outputs().size(); ++i) results.push_back(folder / fmt::format("{}.npy", i));
  refuse_overwriting(sources, results);

  runtime::LoadOptions load = arguments.detector.load;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < sources.size(); ++i) {
    inputs.push_back(tools::read_npy(sources[i]));
    load.shapes.emplace(file.inputs()[i].name, inputs.back().shape());
  }

  const runtime::Model model(file, load);
  std::vector<Tensor> outputs;
  runtime::Context context(model);
  for (size_t i = 0; i < inputs.size(); ++i) context.bind(file.inputs()[i].name, inputs[i].view());
  const std::vector<TensorInfo> ports = context.outputs();
  for (const TensorInfo& port : ports) context.bind(port.name, outputs.emplace_back(port.dtype, port.shape).view());
  context.run();

  make_folder(folder);
  for (size_t i = 0; i < outputs.size(); ++i) tools::write_npy(outputs[i], results[i]);
  const std::string device = model.backend().device();
  if (arguments.json) return console.result(tools::outputs_json(device, ports, results));
  for (size_t i = 0; i < ports.size(); ++i) {
    console.result_for_people(fmt::format("{}: {}, {} {}, on {}", to_utf8(results[i]), ports[i].name,
                                          name_of(ports[i].dtype), to_string(ports[i].shape), device));
  }
}

}  // namespace foveal::cli
