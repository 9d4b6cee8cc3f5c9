#include "runtime/model.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "base/disk_cache.h"
#include "ir/node_patterns.h"
#include "passes/pipeline.h"
#include "runtime/compiled.h"
#include "runtime/device.h"

namespace foveal::runtime {
namespace {

using importer::DeclaredPort;
using importer::ModelFile;
using importer::Shapes;
using importer::Values;

/// What a plan is made for.
struct PlanKey {
  Shapes shapes;
  Values values;

  bool operator==(const PlanKey& other) const {
    const auto same = [](const auto& a, const auto& b) {
      return std::ranges::equal(std::span(a.second.data(), a.second.byte_size()),
                                std::span(b.second.data(), b.second.byte_size()));
    };
    return shapes == other.shapes && std::ranges::equal(values, other.values, same);
  }
};

using Names = std::vector<std::string>;

/// A scalar serves all the images of a batch, and so does an input that decides a shape.
bool holds_images(const std::string& name, const Shape& shape, const Names& deciding) {
  return !shape.empty() && std::ranges::count(deciding, name) == 0;
}

/// Whether a batch must be made from the graph for one image: where an input allows no other, and where the model would
/// mix the images of a task.
bool needs_widening(const ModelFile& file, const Names& deciding, const GraphEdit& task) {
  bool needed = task && file.mixes_images();
  for (const DeclaredPort& port : file.inputs()) {
    if (!port.shape || !holds_images(port.name, *port.shape, deciding)) continue;
    if (port.shape->front() > 1) return false;
    needed = needed || port.shape->front() == 1;
  }
  return needed;
}

/// Makes each leading extent 1 and returns what they were. Other than positive and equal ones are left to be refused.
int64_t take_batch(Shapes& shapes, const Names& deciding) {
  int64_t batch = 1;
  for (bool first = true; auto& [name, shape] : shapes) {
    if (!holds_images(name, shape, deciding) || shape.front() < 1) continue;
    if (!std::exchange(first, false) && shape.front() != batch) {
      fail(ErrorKind::usage, "input '{}' has a batch of {}, but another has {}", name, shape.front(), batch);
    }
    batch = std::exchange(shape.front(), 1);
  }
  return batch;
}

Shapes shapes_to_load(const ModelFile& file, const LoadOptions& options, const Names& deciding, bool widens) {
  const int64_t batch = options.batch;
  if (batch < 0 || batch > UINT16_MAX) fail(ErrorKind::usage, "a batch of {} is out of range", batch);
  if (batch == 0) return file.resolve(options.shapes);

  Shapes given = options.shapes;
  for (auto& [name, shape] : given) {
    if (widens && holds_images(name, shape, deciding) && shape.front() == batch) shape.front() = 1;
  }
  Shapes shapes = file.resolve(given, batch);
  for (auto& [name, shape] : shapes) {
    if (!holds_images(name, shape, deciding)) continue;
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
    if (error.kind() != ErrorKind::model && error.kind() != ErrorKind::memory) throw;
    fail(error.kind(), "{}: {}", file.name(), error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::memory, "{}: out of memory; use a smaller batch or input size", file.name());
  }
}

void tell_of_unkept_kernels(const backend::Settings& settings) {
  const auto failure = DiskCache(settings.cache_folder).take_write_failure();
  if (!failure || !settings.progress) return;
  settings.progress(
      {fmt::format("{}. The next load will compile again; FOVEAL_CACHE_DIR names another folder", *failure)});
}

}  // namespace

struct Model::State {
  ModelFile file;
  GraphEdit edit;
  std::function<void(const backend::Progress&)> progress;
  Names keep_fp32;
  decltype(LoadOptions::inspect) inspect;
  bool widens = false;  ///< whether a batch is made from the graph for one image
  Shapes shapes;
  std::unique_ptr<backend::Backend> backend;
  Names deciding = file.deciding_inputs();
  std::shared_ptr<Compiled> loaded;  ///< null where there are deciding inputs
  std::vector<TensorInfo> declared_inputs;
  std::vector<TensorInfo> declared_outputs;

  std::mutex compiling;  ///< held for long, so that a shape which is ready never waits for it
  std::mutex listing;
  std::list<std::pair<PlanKey, std::shared_ptr<Compiled>>> prepared;  ///< the one used last comes first

  void require_values(const Values& values) const {
    for (const std::string& name : deciding) {
      if (values.contains(name)) continue;
      fail(ErrorKind::usage, "{}: the value of input '{}' decides a shape, so only a call that has it can be compiled",
           file.name(), name);
    }
  }

  ir::Graph graph_for(Shapes wanted, const Values& values = {}) const {
    require_values(values);
    const int64_t batch = widens ? take_batch(wanted, deciding) : 1;
    ir::Graph graph = file.lower(wanted, values);
    ir::keep_fp32(graph, keep_fp32);
    naming_the_model(file, [&] {
      if (batch > 1) passes::widen_batch(graph, batch);
      // No op reads a deciding input, so only its port has grown.
      for (const ir::Port& port : graph.inputs) {
        if (values.contains(port.name)) graph[port.value].shape = wanted.at(port.name);
      }
      const std::vector<ir::Port> network_outputs = graph.outputs;
      if (edit) edit(graph);
      if (inspect) inspect(graph, network_outputs);
    });
    return graph;
  }

  std::shared_ptr<Compiled> compile(ir::Graph graph) const {
    return naming_the_model(file, [&] { return std::make_shared<Compiled>(*backend, std::move(graph), loaded.get()); });
  }

  std::shared_ptr<Compiled> find(const PlanKey& wanted) {
    if (loaded && wanted.shapes == shapes) return loaded;
    const std::lock_guard lock(listing);
    const auto entry = std::ranges::find_if(prepared, [&](const auto& other) { return other.first == wanted; });
    if (entry == prepared.end()) return nullptr;
    prepared.splice(prepared.begin(), prepared, entry);
    return entry->second;
  }
};

Model::Model(const std::filesystem::path& path, const LoadOptions& options) : Model(ModelFile::open(path), options) {}

Model::Model(ModelFile file, const LoadOptions& options, GraphEdit edit)
    : state_(new State{std::move(file), std::move(edit), options.settings.progress, options.settings.keep_fp32,
                       options.inspect}) {
  State& state = *state_;
  state.widens = options.batch > 1 && needs_widening(state.file, state.deciding, state.edit);
  state.shapes = shapes_to_load(state.file, options, state.deciding, state.widens);
  std::optional<ir::Graph> graph;
  if (state.deciding.empty() || state.edit) graph = state.graph_for(state.shapes);
  state.backend = open_device(options.device, options.settings);
  for (const std::string& notice : state.file.notices()) {
    if (state.progress) state.progress({fmt::format("{}: {}", state.file.name(), notice)});
  }
  if (graph) state.loaded = state.compile(*std::move(graph));
  if (state.backend->device() != "cpu") tell_of_unkept_kernels(options.settings);
  for (const DeclaredPort& port : state.file.inputs())
    state.declared_inputs.push_back({port.name, port.dtype, state.shapes.at(port.name)});
  for (const DeclaredPort& port : state.file.outputs())
    state.declared_outputs.push_back({port.name, port.dtype, port.shape.value_or(Shape())});
}

const ModelFile& Model::file() const { return state_->file; }
const backend::Backend& Model::backend() const { return *state_->backend; }
const std::shared_ptr<Compiled>& Model::loaded() const { return state_->loaded; }
const std::vector<std::string>& Model::deciding_inputs() const { return state_->deciding; }
const std::vector<TensorInfo>& Model::inputs() const { return loaded() ? loaded()->inputs() : state_->declared_inputs; }
std::vector<TensorInfo> Model::prepare(const Shapes& shapes) const { return compiled_for(shapes)->outputs(); }

const std::vector<TensorInfo>& Model::outputs() const {
  return loaded() ? loaded()->outputs() : state_->declared_outputs;
}

const backend::Program& Model::program() const {
  state_->require_values({});
  return loaded()->program();
}

std::shared_ptr<Compiled> Model::compiled_for(const Shapes& shapes, const Values& values) const {
  State& state = *state_;
  PlanKey wanted{shapes, values};
  wanted.shapes.insert(state.shapes.begin(), state.shapes.end());
  if (auto ready = state.find(wanted)) return ready;

  const std::lock_guard compiling(state.compiling);
  if (auto ready = state.find(wanted)) return ready;
  ir::Graph graph = state.graph_for(wanted.shapes, values);
  if (state.progress) {
    std::string message = "compiling for";
    for (const auto& [name, shape] : wanted.shapes) message += fmt::format(" {}={}", name, to_string(shape));
    state.progress({message});
  }
  std::shared_ptr<Compiled> compiled = state.compile(std::move(graph));

  const std::lock_guard listing(state.listing);
  state.prepared.emplace_front(std::move(wanted), compiled);
  if (state.prepared.size() > kPreparedLimit) state.prepared.pop_back();
  return compiled;
}

}  // namespace foveal::runtime
