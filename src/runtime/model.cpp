#include "runtime/model.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "passes/pipeline.h"
#include "runtime/compiled.h"
#include "runtime/device.h"

namespace foveal::runtime {
namespace {

using importer::DeclaredPort;
using importer::ModelFile;
using importer::Shapes;

bool is_for_one_image(const ModelFile& file) {
  return std::ranges::all_of(file.inputs(), [](const DeclaredPort& port) {
    return port.shape && !port.shape->empty() && port.shape->front() == 1;
  });
}

/// Makes each leading extent 1 and returns what they were. Other than positive and equal ones are left to be refused.
int64_t take_batch(Shapes& shapes) {
  int64_t batch = 1;
  for (bool first = true; auto& [name, shape] : shapes) {
    if (shape.empty() || shape.front() < 1) continue;
    if (!std::exchange(first, false) && shape.front() != batch) {
      fail(ErrorKind::usage, "input '{}' has a batch of {}, but another has {}", name, shape.front(), batch);
    }
    batch = std::exchange(shape.front(), 1);
  }
  return batch;
}

Shapes shapes_to_load(const ModelFile& file, const LoadOptions& options) {
  const int64_t batch = options.batch;
  if (batch < 0 || batch > UINT16_MAX) fail(ErrorKind::usage, "a batch of {} is out of range", batch);
  if (batch == 0) return file.resolve(options.shapes);

  Shapes given = options.shapes;
  for (auto& [name, shape] : given) {
    if (is_for_one_image(file) && !shape.empty() && shape.front() == batch) shape.front() = 1;
  }
  Shapes shapes = file.resolve(given, batch);
  for (auto& [name, shape] : shapes) {
    if (shape.empty()) continue;
    if (shape.front() != 1 && shape.front() != batch) {
      fail(ErrorKind::usage, "{}: input '{}' is {}, which contradicts a batch of {}", file.name(), name,
           to_string(shape), batch);
    }
    shape.front() = batch;
  }
  return shapes;
}

template <class Work>
auto naming_the_model(const ModelFile& file, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::model) throw;
    fail(ErrorKind::model, "{}: {}", file.name(), error.what());
  }
}

}  // namespace

struct Model::State {
  ModelFile file;
  GraphEdit edit;
  std::function<void(const backend::Progress&)> progress;
  bool widens = false;  ///< whether a batch is made from the graph for one image
  Shapes shapes;
  std::unique_ptr<backend::Backend> backend;
  std::shared_ptr<Compiled> loaded;

  std::mutex compiling;  ///< held for long, so that a shape which is ready never waits for it
  std::mutex listing;
  std::list<std::pair<Shapes, std::shared_ptr<Compiled>>> prepared;  ///< the one used last comes first

  ir::Graph graph_for(Shapes wanted) const {
    const int64_t batch = widens ? take_batch(wanted) : 1;
    ir::Graph graph = file.lower(wanted);
    naming_the_model(file, [&] {
      if (batch > 1) passes::widen_batch(graph, batch);
      if (edit) edit(graph);
    });
    return graph;
  }

  std::shared_ptr<Compiled> compile(ir::Graph graph) const {
    return naming_the_model(file, [&] { return std::make_shared<Compiled>(*backend, std::move(graph), loaded.get()); });
  }

  std::shared_ptr<Compiled> find(const Shapes& wanted) {
    if (wanted == shapes) return loaded;
    const std::lock_guard lock(listing);
    const auto entry = std::ranges::find_if(prepared, [&](const auto& other) { return other.first == wanted; });
    if (entry == prepared.end()) return nullptr;
    prepared.splice(prepared.begin(), prepared, entry);
    return entry->second;
  }
};

Model::Model(const std::filesystem::path& path, const LoadOptions& options) : Model(ModelFile::open(path), options) {}

Model::Model(ModelFile file, const LoadOptions& options, GraphEdit edit)
    : state_(new State{std::move(file), std::move(edit), options.settings.progress}) {
  State& state = *state_;
  state.widens = options.batch > 1 && is_for_one_image(state.file);
  state.shapes = shapes_to_load(state.file, options);
  ir::Graph graph = state.graph_for(state.shapes);
  state.backend = open_device(options.device, options.settings);
  state.loaded = state.compile(std::move(graph));
}

const ModelFile& Model::file() const { return state_->file; }
const backend::Backend& Model::backend() const { return *state_->backend; }
const std::shared_ptr<Compiled>& Model::loaded() const { return state_->loaded; }
const std::vector<TensorInfo>& Model::inputs() const { return loaded()->inputs(); }
const std::vector<TensorInfo>& Model::outputs() const { return loaded()->outputs(); }
const backend::Program& Model::program() const { return loaded()->program(); }
std::vector<TensorInfo> Model::prepare(const Shapes& shapes) const { return compiled_for(shapes)->outputs(); }

std::shared_ptr<Compiled> Model::compiled_for(const Shapes& shapes) const {
  State& state = *state_;
  Shapes wanted = shapes;
  wanted.insert(state.shapes.begin(), state.shapes.end());
  if (auto ready = state.find(wanted)) return ready;

  const std::lock_guard compiling(state.compiling);
  if (auto ready = state.find(wanted)) return ready;
  ir::Graph graph = state.graph_for(wanted);
  if (state.progress) {
    std::string message = "compiling for";
    for (const auto& [name, shape] : wanted) message += fmt::format(" {}={}", name, to_string(shape));
    state.progress({message});
  }
  std::shared_ptr<Compiled> compiled = state.compile(std::move(graph));

  const std::lock_guard listing(state.listing);
  state.prepared.emplace_front(std::move(wanted), compiled);
  if (state.prepared.size() > kPreparedLimit) state.prepared.pop_back();
  return compiled;
}

}  // namespace foveal::runtime
