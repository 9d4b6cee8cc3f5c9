#include "import/import.h"

#include <algorithm>
#include <new>
#include <set>
#include <utility>

#include "import/budgets.h"
#include "import/caffe/net.h"
#include "import/lower.h"
#include "import/onnx/data_folder.h"
#include "import/survey.h"

namespace foveal::importer {
namespace {

template <class Work>
auto naming_the_model(const std::string& name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", name, error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::model, "{}: its constants need more memory than there is", name);
  }
}

/// Ports are bound by name, and a file may list an input, or another output, as an output.
void name_outputs_apart(onnx::Model& model) {
  std::set<std::string> taken;
  for (const DeclaredPort& port : model.inputs) taken.insert(port.name);
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    std::string& name = model.outputs[i].name;
    if (taken.insert(name).second) continue;
    const std::string source = std::exchange(name, fmt::format("{}#{}", name, i));
    model.nodes.push_back({name, "Identity", {source}, {name}});
  }
}

void apply_rewrite(const Rewrite& rewrite, onnx::Model& model) {
  const auto mark = [&](bool is_cut) {
    for (const onnx::Node& node : model.nodes) {
      if (node.place >= 0) model.listed[static_cast<size_t>(node.place)].is_cut = is_cut;
    }
  };
  mark(true);
  rewrite(model);
  mark(false);
}

std::shared_ptr<const onnx::Model> checked_model(const std::string& name, const Rewrite& rewrite,
                                                 const std::function<onnx::Model(ir::Budget&)>& read) {
  return naming_the_model(name, [&] {
    ir::Budget budget(kReadingBudget);
    auto model = std::make_shared<onnx::Model>(read(budget));
    model->name = name;
    if (rewrite) apply_rewrite(rewrite, *model);
    name_outputs_apart(*model);
    check_support(*model);
    onnx::sort_nodes(*model);
    return model;
  });
}

/// "?x3x640x640".
std::string declared_text(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) {
    text += (text.empty() ? "" : "x") + (extent == kDynamic ? "?" : std::to_string(extent));
  }
  return text.empty() ? "scalar" : text;
}

Shape checked_against(const DeclaredPort& port, const Shape& shape) {
  const bool is_declared_empty = shape == port.shape && std::ranges::count(shape, kDynamic) == 0;
  if (!is_declared_empty && std::ranges::any_of(shape, [](int64_t extent) { return extent < 1; })) {
    fail(ErrorKind::usage, "input '{}' cannot be {}: every extent must be at least 1", port.name, to_string(shape));
  }
  const auto allows = [](int64_t declared, int64_t extent) { return declared == kDynamic || declared == extent; };
  if (!port.shape) return shape;
  Shape declared = *port.shape;
  for (size_t axis = 2; port.is_resizable && axis < declared.size(); ++axis) declared[axis] = kDynamic;
  if (std::ranges::equal(declared, shape, allows)) return shape;
  const bool is_for_one = !declared.empty() && std::exchange(declared.front(), kDynamic) == 1;
  const bool would_widen = is_for_one && std::ranges::equal(declared, shape, allows);
  fail(ErrorKind::usage, "input '{}' is declared as {}, so it cannot be {}{}", port.name, declared_text(*port.shape),
       to_string(shape),
       would_widen ? fmt::format(" unless it is loaded with a batch (--batch {})", shape.front()) : "");
}

Shape from_declaration(const DeclaredPort& port, int64_t batch) {
  if (!port.shape)
    fail(ErrorKind::usage, "input '{0}' has no declared shape; give it one (--shape {0}=...)", port.name);
  Shape shape = *port.shape;
  if (!shape.empty() && shape.front() == kDynamic) shape.front() = batch;
  if (std::ranges::count(shape, kDynamic) != 0) {
    fail(ErrorKind::usage, "input '{0}' has a dynamic shape; give its extents (--shape {0}={1})", port.name,
         declared_text(shape));
  }
  return shape;
}

}  // namespace

ModelFile ModelFile::open(const std::filesystem::path& path, const Rewrite& rewrite) {
  if (const auto files = caffe::files_of(path)) {
    const SharedBytes definition = map_file(files->prototxt, ErrorKind::model);
    const SharedBytes weights = map_file(files->caffemodel, ErrorKind::model);
    return parse(definition.bytes, to_utf8(path), {{".caffemodel", weights.bytes}}, rewrite);
  }
  const SharedBytes file = map_file(path, ErrorKind::model);
  onnx::DataFolder folder(path);
  const auto contents = [&](const std::string& location) { return folder.contents(location); };
  return ModelFile(checked_model(to_utf8(path), rewrite,
                                 [&](ir::Budget& budget) { return read_onnx(file.bytes, contents, budget); }));
}

ModelFile ModelFile::parse(std::span<const std::byte> bytes, const std::string& name, const DataFiles& data,
                           const Rewrite& rewrite) {
  const auto contents = [&](const std::string& location) {
    const auto file = data.find(location);
    if (file == data.end()) {
      fail(ErrorKind::model,
           "the data file '{}' was not given with the model; give it, or load the model from its path", location);
    }
    return file->second;
  };
  const bool is_caffe = data.size() == 1 && data.begin()->first.ends_with(".caffemodel");
  return ModelFile(checked_model(name, rewrite, [&](ir::Budget& budget) {
    return is_caffe ? caffe::read_net(text_of(bytes), data.begin()->second) : read_onnx(bytes, contents, budget);
  }));
}

const std::string& ModelFile::name() const { return model_->name; }
const std::vector<DeclaredPort>& ModelFile::inputs() const { return model_->inputs; }
const std::vector<DeclaredPort>& ModelFile::outputs() const { return model_->outputs; }
const Metadata& ModelFile::metadata() const { return model_->metadata; }
const std::vector<ListedNode>& ModelFile::nodes() const { return model_->listed; }
const Provenance& ModelFile::provenance() const { return model_->provenance; }
int64_t ModelFile::opset() const { return model_->opset; }
std::vector<std::string> ModelFile::deciding_inputs() const { return importer::deciding_inputs(*model_); }
std::vector<std::string> ModelFile::notices() const { return importer::notices(*model_); }
bool ModelFile::mixes_images() const { return importer::mixes_images(*model_); }

Shapes ModelFile::resolve(const Shapes& given, int64_t batch) const {
  return naming_the_model(name(), [&] {
    for (const auto& [name, shape] : given) {
      if (std::ranges::count(inputs(), name, &DeclaredPort::name) != 0) continue;
      std::string names;
      for (const DeclaredPort& port : inputs()) names += fmt::format(" '{}'", port.name);
      fail(ErrorKind::usage, "there is no input '{}'; the model has{}", name, names.empty() ? " none" : names);
    }
    Shapes shapes;
    for (const DeclaredPort& port : inputs()) {
      const auto shape = given.find(port.name);
      shapes[port.name] = shape != given.end() ? checked_against(port, shape->second) : from_declaration(port, batch);
    }
    return shapes;
  });
}

ir::Graph ModelFile::lower(const Shapes& shapes, const Values& values) const {
  const Shapes resolved = resolve(shapes);
  return naming_the_model(name(), [&] { return importer::lower(*model_, resolved, values); });
}

}  // namespace foveal::importer
