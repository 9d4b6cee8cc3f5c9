#include "vision/rewrite.h"

#include <algorithm>
#include <set>

#include "import/onnx/model.h"

namespace foveal::vision {
namespace {

namespace onnx = importer::onnx;
using TensorNames = std::set<std::string, std::less<>>;

/// Finds nodes in a model that nothing has checked yet: they may be in any order, lack inputs, or form cycles.
class Wiring {
 public:
  explicit Wiring(const onnx::Model& model) : model_(model) {
    for (const onnx::Node& node : model.nodes) {
      for (const std::string& name : node.outputs) writers_.emplace(name, &node);
      for (const std::string& name : node.inputs) readers_.emplace(name, &node);
    }
    writers_.erase("");
    readers_.erase("");
  }

  const onnx::Node* first(std::string_view type) const {
    const auto node = std::ranges::find(model_.nodes, type, &onnx::Node::type);
    return node == model_.nodes.end() ? nullptr : &*node;
  }

  /// The node that writes an input of `node`, looking through nodes of the `passed` types by their first input.
  const onnx::Node* before(const onnx::Node* node, size_t input, const TensorNames& passed = {}) const {
    for (size_t steps = 0; node != nullptr && input < node->inputs.size() && steps < writers_.size(); ++steps) {
      const auto writer = writers_.find(node->inputs[std::exchange(input, 0)]);
      node = writer == writers_.end() ? nullptr : writer->second;
      if (node != nullptr && node->type != "Cast" && !passed.contains(node->type)) return node;
    }
    return nullptr;
  }

  /// The tensors that are computed from `name`.
  TensorNames after(std::string_view name) const {
    TensorNames found;
    for (std::vector<std::string_view> open = {name}; !open.empty();) {
      const auto [first, end] = readers_.equal_range(open.back());
      open.pop_back();
      for (auto reader = first; reader != end; ++reader) {
        for (const std::string& output : reader->second->outputs) {
          if (!output.empty() && found.insert(output).second) open.push_back(output);
        }
      }
    }
    return found;
  }

  std::optional<float> scalar(const onnx::Node* node, size_t input) const {
    if (node == nullptr || input >= node->inputs.size()) return std::nullopt;
    const auto weight = model_.weights.find(node->inputs[input]);
    const Tensor* tensor = weight == model_.weights.end() ? nullptr : &weight->second;
    const onnx::Node* constant = before(node, input, {"Unsqueeze", "Reshape"});
    if (constant != nullptr && constant->type == "Constant" && constant->attributes.size() == 1) {
      tensor = std::get_if<Tensor>(&constant->attributes.front().value);
    }
    return tensor != nullptr && tensor->size() == 1 && is_real(tensor->dtype()) ? std::optional(tensor->real_at(0))
                                                                                : std::nullopt;
  }

 private:
  const onnx::Model& model_;
  std::map<std::string_view, const onnx::Node*> writers_;
  std::multimap<std::string_view, const onnx::Node*> readers_;
};

bool has_type(const onnx::Node* node, std::string_view type) { return node != nullptr && node->type == type; }

/// Makes `name` the first output, in place of all that is computed from it.
void cut_at(onnx::Model& model, const std::string& name, const TensorNames& tail) {
  const auto is_in_tail = [&](const std::string& tensor) { return tail.contains(tensor); };
  std::erase_if(model.nodes, [&](const onnx::Node& node) { return std::ranges::any_of(node.outputs, is_in_tail); });
  std::erase_if(model.outputs, [&](const importer::DeclaredPort& port) { return is_in_tail(port.name); });
  model.outputs.insert(model.outputs.begin(), {name});
}

/// The tail begins by transposing YOLOv8's rows and taking the best class of each.
void cut_off_nms(onnx::Model& model) {
  const Wiring wiring(model);
  const onnx::Node* nms = wiring.first("NonMaxSuppression");
  if (nms == nullptr && wiring.first("NonZero") == nullptr) return;
  const onnx::Node* best = wiring.first("ArgMax");
  const onnx::Node* transpose = wiring.before(best, 0, {"Split", "Slice", "Concat"});
  const onnx::Node* rows = wiring.before(transpose, 0);
  if (!has_type(transpose, "Transpose") || !has_type(rows, "Concat") || best->outputs.empty()) return;
  const onnx::Node* scaled = wiring.before(transpose, 0, {"Concat"});
  if (!has_type(scaled, "Mul")) return;

  // A corner is an anchor minus a distance; a centre ends in a division or a sum.
  if (has_type(wiring.before(scaled, 0, {"Concat"}), "Sub")) model.metadata[kCornersEntry];
  // Rotated boxes are compared with plain operators.
  const onnx::Node* test = nms != nullptr ? nms : wiring.first("GreaterOrEqual");
  if (const auto iou = wiring.scalar(test, nms != nullptr ? 3 : 1)) model.metadata[kIouEntry] = fmt::format("{}", *iou);
  // Classes are kept apart by moving their boxes apart.
  if (test != nullptr && !test->inputs.empty() && !wiring.after(best->outputs[0]).contains(test->inputs[0])) {
    model.metadata[kAnyClassEntry];
  }
  model.metadata.erase("args");
  const std::string name = transpose->inputs[0];
  cut_at(model, name, wiring.after(name));
}

/// Frames are stretched, so nothing is padding. As a constant, the mask and the positions that follow from it fold.
void fill_pixel_mask(onnx::Model& model) {
  const auto mask = std::ranges::find(model.inputs, "pixel_mask", &importer::DeclaredPort::name);
  if (model.inputs.size() != 2 || mask == model.inputs.end()) return;
  const Shape declared = mask->shape.value_or(Shape(3, importer::kDynamic));
  if (declared.size() != 3) return;
  Tensor one(is_real(mask->dtype) ? DType::f32 : mask->dtype, {1});
  one.set_integer(0, 1);
  model.inputs.erase(mask);

  // Its extents are picked from the declared three and, where those are open, from the four of the image.
  std::vector<int64_t> places = {3, 5, 6};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (declared[axis] != importer::kDynamic) places[axis] = static_cast<int64_t>(axis);
  }
  const auto add = [&](const char* type, std::vector<std::string> inputs, const std::string& output,
                       std::vector<onnx::Attribute> attributes = {}) {
    model.nodes.push_back({output, type, std::move(inputs), {output}, std::move(attributes)});
    return output;
  };
  model.weights["pixel_mask/declared"] = Tensor::of(DType::i64, {3}, declared);
  model.weights["pixel_mask/places"] = Tensor::of(DType::i64, {3}, places);
  const std::string image = add("Shape", {model.inputs.front().name}, "pixel_mask/image");
  const std::string both = add("Concat", {"pixel_mask/declared", image}, "pixel_mask/both", {{"axis", int64_t{0}}});
  add("ConstantOfShape", {add("Gather", {both, "pixel_mask/places"}, "pixel_mask/shape")}, "pixel_mask",
      {{"value", one}});
}

/// DETR's processor makes a 4:3 photo this large. RT-DETR, which samples grids, has YOLO's size.
void note_detr_size(onnx::Model& model) {
  const auto is_table = [&](size_t i) { return model.outputs[i].shape && model.outputs[i].shape->size() == 3; };
  const auto may_be_boxes = [&](size_t i) {
    return model.outputs[i].shape->back() == 4 || model.outputs[i].shape->back() == importer::kDynamic;
  };
  if (model.outputs.size() < 2 || !is_table(0) || !is_table(1) || !(may_be_boxes(0) || may_be_boxes(1))) return;
  if (std::ranges::count(model.nodes, "GridSample", &onnx::Node::type) == 0)
    model.metadata.try_emplace("imgsz", "[800, 1066]");
}

}  // namespace

void fit_for_detection(onnx::Model& model) {
  cut_off_nms(model);
  fill_pixel_mask(model);
  note_detr_size(model);
}

}  // namespace foveal::vision
