#include "cli/commands.h"
#include "cli/input_files.h"
#include "cli/output_paths.h"
#include "tools/json.h"
#include "tools/npy.h"

namespace foveal::cli {

void run(const Arguments& arguments, Console& console) {
  const auto file = importer::ModelFile::open(path_from_utf8(arguments.model));
  const std::vector<std::filesystem::path> sources = input_files(arguments, file);
  const std::filesystem::path folder = path_from_utf8(arguments.output_folder);
  std::vector<std::filesystem::path> results;
  for (size_t i = 0; i < file.outputs().size(); ++i) results.push_back(folder / fmt::format("{}.npy", i));
  std::vector<OutputPath> written;
  for (const std::filesystem::path& path : results) written.push_back({"--output-dir", path});
  refuse_overwriting(arguments, sources, written);

  runtime::LoadOptions load = arguments.detector.load;
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < sources.size(); ++i) {
    inputs.push_back(tools::read_npy(sources[i]));
    const auto& [name, shape] = *load.shapes.emplace(file.inputs()[i].name, inputs.back().shape()).first;
    if (shape == inputs.back().shape() || load.batch > 1) continue;  // --batch multiplies the shape
    fail(ErrorKind::usage, "{} has the shape {}, but --shape gives '{}' {}; leave that out", to_utf8(sources[i]),
         to_string(inputs.back().shape()), name, to_string(shape));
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
    console.result(one_line(fmt::format("{}: {}, {} {}, on {}", to_utf8(results[i]), ports[i].name,
                                        name_of(ports[i].dtype), to_string(ports[i].shape), device)));
  }
}

}  // namespace foveal::cli
