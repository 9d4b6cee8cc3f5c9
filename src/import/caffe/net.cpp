#include "import/caffe/net.h"

#include <algorithm>
#include <set>

#include "import/caffe/layer.h"
#include "import/foreign_files.h"

namespace foveal::importer::caffe {
namespace {

using Names = std::vector<std::string>;

/// The layers are written for this one.
constexpr int64_t kOpset = 17;

const LayerTable& layer_table() {
  static const LayerTable table = [] {
    LayerTable all = window_layers();
    all.merge(elementwise_layers());
    all.merge(layout_layers());
    return all;
  }();
  return table;
}

struct Definition {
  const Field* fields;
  std::string name = fields->find<std::string>("name").value_or("");
  std::string type = fields->find<std::string>("type").value_or("");

  std::string key() const {
    std::string text = type;
    std::erase(text, '_');
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
    return text;
  }
};

bool is_for_test(const Field& message) { return message.choice("phase", {"TRAIN", "TEST"}, "TEST") == "TEST"; }

/// The net's state, in the test phase.
struct State {
  int64_t level = 0;
  std::set<std::string> stages;
};

/// Whether it meets a rule of `include` or `exclude`.
bool meets(const State& state, const Field& rule) {
  const int64_t level = state.level;
  const auto is_on = [&](const std::string& stage) { return state.stages.contains(stage); };
  const std::array conditions = {is_for_test(rule), level >= rule.integer("min_level", level),
                                 level <= rule.integer("max_level", level),
                                 std::ranges::all_of(rule.list<std::string>("stage"), is_on),
                                 std::ranges::none_of(rule.list<std::string>("not_stage"), is_on)};
  rule.check_all_was_read();
  return std::ranges::count(conditions, false) == 0;
}

std::vector<Definition> layers_in_use(const Field& net) {
  const Field& given = net.message("state");
  const Names stages = given.list<std::string>("stage");
  const State state{given.integer("level", 0), {stages.begin(), stages.end()}};
  const auto is_met = [&](const Field* rule) { return meets(state, *rule); };
  std::vector<Definition> layers;
  for (const char* list : {"layers", "layer"}) {
    for (const Field* layer : net.messages(list)) {
      const auto includes = layer->messages("include");
      const bool is_included = includes.empty() || std::ranges::any_of(includes, is_met);
      if (is_included && std::ranges::none_of(layer->messages("exclude"), is_met)) layers.push_back({layer});
    }
  }
  return layers;
}

void check_types(const std::vector<Definition>& layers) {
  std::map<std::string_view, std::string_view> unknown;
  bool reads_data = false;
  for (const Definition& layer : layers) {
    if (layer.key() != "input" && !layer_table().contains(layer.key())) unknown.emplace(layer.type, layer.name);
    reads_data = reads_data || layer.key().ends_with("data");
  }
  std::string list;
  for (const auto& [type, name] : unknown) list += fmt::format("\n  {} (layer '{}')", type, name);
  if (list.empty()) return;
  fail(ErrorKind::model, "unsupported Caffe layers{}:{}",
       reads_data ? "; this .prototxt is for training, so use the one for deployment" : "", list);
}

class NetReader {
 public:
  explicit NetReader(std::span<const std::byte> caffemodel) : blobs_(caffemodel) {}

  onnx::Model read(const Field& net) && {
    const std::vector<Definition> layers = layers_in_use(net);
    check_types(layers);
    add_inputs(net.list<std::string>("input"), header_shapes(net));
    net.ignore({"name", "force_backward", "debug_info", "state", "layer", "layers"});
    net.check_all_was_read();
    for (const Definition& layer : layers) {
      const size_t first = model_.nodes.size();
      try {
        add_layer(layer);
      } catch (const Error& error) {
        fail(error.kind(), "{} '{}': {}", layer.type, layer.name, error.what());
      }
      for (onnx::Node& node : std::span(model_.nodes).subspan(first))
        node.place = static_cast<int>(model_.listed.size());
      model_.listed.push_back({layer.name, layer.type});
    }
    add_outputs();
    model_.opset = kOpset;
    model_.metadata["framework"] = "caffe";
    return std::move(model_);
  }

 private:
  /// What a name stands for now. A layer that works in place gives it a new value.
  struct Blob {
    Value value;
    std::optional<size_t> unread_since;
  };

  static std::vector<Shape> shapes_in(const Field& message, std::string_view name) {
    std::vector<Shape> shapes;
    for (const Field* shape : message.messages(name)) shapes.push_back(shape->list<int64_t>("dim"));
    return shapes;
  }

  static std::vector<Shape> header_shapes(const Field& net) {
    std::vector<Shape> shapes = shapes_in(net, "input_shape");
    for (size_t i = 0; const int64_t extent : net.list<int64_t>("input_dim")) {
      (i++ % 4 == 0 ? shapes.emplace_back() : shapes.back()).push_back(extent);
    }
    return shapes;
  }

  void add_inputs(const Names& names, std::vector<Shape> shapes) {
    if (shapes.size() == 1) shapes.resize(names.size(), Shape(shapes.front()));
    if (shapes.size() != names.size()) fail(ErrorKind::model, "the .prototxt needs a shape for each input");
    for (size_t i = 0; i < names.size(); ++i) {
      Shape& shape = shapes[i];
      if (shape.empty() || shape.size() > onnx::kMaxRank || std::ranges::min(shape) < 1) {
        fail(ErrorKind::model, "the input '{}' has no valid shape", names[i]);
      }
      // Many files say 10 for the crops of their example. With 1, a Reshape may rely on it, and a batch is widened.
      if (shape.front() > 1) shape.front() = kDynamic;
      model_.inputs.push_back({.name = names[i], .shape = shape, .is_resizable = true});
      blobs_by_name_[names[i]] = {{names[i], shape.size()}};
    }
  }

  void add_layer(const Definition& definition) {
    const Field& fields = *definition.fields;
    fields.ignore({"include", "exclude", "param", "loss_weight", "propagate_down", "blobs_lr", "weight_decay",
                   "blob_share_mode"});
    if (!is_for_test(fields)) fail(ErrorKind::model, "'phase: TRAIN' is for training");
    const Names tops = fields.list<std::string>("top");
    if (definition.key() == "input") {
      add_inputs(tops, shapes_in(fields.message("input_param"), "shape"));
      return fields.check_all_was_read();
    }
    Values bottoms;
    for (const std::string& name : fields.list<std::string>("bottom")) {
      const auto blob = blobs_by_name_.find(name);
      if (blob == blobs_by_name_.end()) fail(ErrorKind::model, "no layer before it has the top '{}'", name);
      bottoms.push_back(blob->second.value);
      blob->second.unread_since.reset();
    }
    Layer layer(fields, definition.name, std::move(bottoms), tops.size(), blobs_, model_);
    const Values values = layer_table().at(definition.key())(layer);
    if (values.size() != tops.size()) fail(ErrorKind::model, "it needs {} tops, not {}", values.size(), tops.size());
    fields.check_all_was_read();
    for (size_t i = 0; i < tops.size(); ++i) blobs_by_name_[tops[i]] = {values[i], tops_written_++};
  }

  /// The tops that no layer reads, in the order of their layers.
  void add_outputs() {
    std::map<size_t, std::string> unread;
    for (const auto& [name, blob] : blobs_by_name_) {
      if (blob.unread_since) unread[*blob.unread_since] = name;
    }
    if (unread.empty()) fail(ErrorKind::model, "the .prototxt has no layer with an output");
    std::set<std::string_view> inputs;
    for (const DeclaredPort& port : model_.inputs) inputs.insert(port.name);
    for (const auto& [place, name] : unread) {
      const std::string output = inputs.contains(name) ? fmt::format("{}#{}", name, model_.outputs.size()) : name;
      model_.outputs.push_back({output});
      model_.nodes.push_back({output, "Identity", {blobs_by_name_[name].value.name}, {output}});
    }
  }

  Blobs blobs_;
  onnx::Model model_;
  std::map<std::string, Blob> blobs_by_name_;
  size_t tops_written_ = 0;
};

}  // namespace

onnx::Model read_net(std::string_view prototxt, std::span<const std::byte> caffemodel) {
  const Field net = [&] {
    try {
      return Field::parse(prototxt);
    } catch (const Error& error) {
      if (const auto download = failed_download(bytes_of(prototxt)))
        fail(error.kind(), "the .prototxt is {}", *download);
      if (prototxt.starts_with("\xFF\xFE") || prototxt.starts_with("\xFE\xFF"))
        fail(error.kind(), "the .prototxt is in UTF-16; save it as UTF-8");
      fail(error.kind(), "the .prototxt cannot be read: {}", error.what());
    }
  }();
  try {
    return NetReader(caffemodel).read(net);
  } catch (const protozero::exception&) {
    if (const auto download = failed_download(caffemodel)) fail(ErrorKind::model, "the .caffemodel is {}", *download);
    fail(ErrorKind::model, "the .caffemodel is cut short, damaged or of another kind; download it again");
  }
}

}  // namespace foveal::importer::caffe
