#include "vision/head.h"

#include <algorithm>
#include <set>

#include "vision/input.h"
#include "vision/python_literal.h"

namespace foveal::vision {
namespace {

constexpr int64_t kYolov5AnchorsPerCell = 3;

/// The strides of the usual pyramid that has `anchors` on this input, or none.
std::vector<int64_t> pyramid_of(const Shape& input, int64_t anchors, int64_t per_cell = 1) {
  const std::vector<std::vector<int64_t>> pyramids = {{8, 16, 32}, {8, 16, 32, 64}, {4, 8, 16, 32}, {16, 32}};
  for (const auto& strides : pyramids) {
    int64_t cells = 0;
    for (const int64_t stride : strides) cells += ceil_div(input[2], stride) * ceil_div(input[3], stride);
    if (cells * per_cell == anchors) return strides;
  }
  return {};
}

/// The value that a Map only rearranges, or passes through a sigmoid where `or_sigmoid` is set.
std::optional<ir::ValueId> source_of(const ir::Op& op, bool or_sigmoid) {
  const auto* map = op.as<ir::Map>();
  if (map == nullptr) return std::nullopt;
  const ir::Expr& body = or_sigmoid && map->body->fn == ir::Fn::sigmoid ? map->body->args[0] : map->body;
  return body->fn == ir::Fn::load ? std::optional(static_cast<ir::ValueId>(body->integer)) : std::nullopt;
}

/// Whether the output is what convolutions gave, so that no box in it has been decoded.
bool is_undecoded(const ir::Graph& graph) {
  std::set<ir::ValueId> open = {graph.outputs.front().value};
  for (auto op = graph.ops.rbegin(); op != graph.ops.rend(); ++op) {
    if (open.erase(op->output()) == 0 || op->as<ir::Conv>() != nullptr) continue;
    if (const auto* concat = op->as<ir::Concat>()) {
      open.insert(concat->pieces.begin(), concat->pieces.end());
    } else if (const auto source = source_of(*op, true)) {
      open.insert(*source);
    } else {
      return false;
    }
  }
  return open.empty();
}

/// Whether an exponential stands between the last convolutions and the output, as where YOLOX decodes its sizes.
bool takes_exponential(const ir::Graph& graph) {
  std::set<ir::ValueId> open = {graph.outputs.front().value};
  for (auto op = graph.ops.rbegin(); op != graph.ops.rend(); ++op) {
    if (open.erase(op->output()) == 0 || op->as<ir::Conv>() != nullptr) continue;
    const auto* map = op->as<ir::Map>();
    if (map != nullptr && map->body->fn == ir::Fn::exp) return true;
    for (const ir::ValueId id : ir::inputs_of(*op)) open.insert(id);
  }
  return false;
}

/// Whether the rows join more than boxes and scores, as those with keypoints, angles or mask coefficients do.
bool has_extra_fields(const ir::Graph& graph) {
  ir::ValueId value = graph.outputs.front().value;
  for (auto op = graph.ops.rbegin(); op != graph.ops.rend(); ++op) {
    if (op->output() != value) continue;
    if (const auto* concat = op->as<ir::Concat>()) return concat->axis == 1 && concat->pieces.size() > 2;
    value = source_of(*op, false).value_or(-1);
  }
  return false;
}

void refuse_other_tasks(const ir::Graph& graph, const importer::Metadata& metadata) {
  const std::string_view task = entry_of(metadata, "task");
  if (!task.empty() && task != "detect") {
    fail(ErrorKind::model, "its task is '{}', and only 'detect' is supported; `foveal run` gives its raw outputs",
         task);
  }
  const bool has_nms = entry_of(metadata, "args").find("'nms': True") != std::string_view::npos;
  if (entry_of(metadata, "end2end") == "True" || has_nms) {
    fail(ErrorKind::model, "end-to-end detectors are not supported; export it with end2end=False and nms=False");
  }
  for (const ir::Port& output : graph.outputs) {
    if (graph[output.value].shape.size() != 4) continue;
    fail(ErrorKind::model,
         "output '{}' is {}, which a detector that gives only boxes does not have; `foveal run` gives its raw outputs",
         output.name, to_string(graph[output.value].shape));
  }
}

std::vector<Family> families_that_fit(const ir::Graph& graph, const importer::Metadata& metadata) {
  const Shape input = image_extents(graph);
  const Shape& output = graph[graph.outputs.front().value].shape;
  const auto names = python_strings(entry_of(metadata, "names"));
  const int64_t named = names ? std::ssize(*names) : 0;
  const bool ultralytics = metadata.contains("task");
  const bool undecoded = is_undecoded(graph);

  std::vector<Family> families;
  const bool named_as_v8 = ultralytics && named > 0 && output[1] == 4 + named;
  const bool counted_as_v8 = output[1] > 4 && !pyramid_of(input, output[2]).empty() && !has_extra_fields(graph);
  if (!undecoded && (named_as_v8 || counted_as_v8)) families.push_back(Family::yolov8);
  if (ultralytics || output[2] < 6) return families;

  // With one class a row is as long as an end-to-end detector's, so the names prove nothing.
  const bool named_as_v5 = named > 1 && output[2] == 5 + named;
  const bool counted_as_v5 = !pyramid_of(input, output[1], kYolov5AnchorsPerCell).empty();
  if (!undecoded && (named_as_v5 || counted_as_v5)) families.push_back(Family::yolov5);
  const bool counted_as_yolox = !pyramid_of(input, output[1]).empty();
  if (counted_as_yolox && (undecoded || takes_exponential(graph))) families.push_back(Family::yolox);
  return families;
}

}  // namespace

std::string_view entry_of(const importer::Metadata& metadata, std::string_view key) {
  const auto entry = metadata.find(key);
  return entry == metadata.end() ? std::string_view() : entry->second;
}

Head recognise_head(const ir::Graph& graph, const importer::Metadata& metadata, std::optional<Family> given) {
  if (!given) refuse_other_tasks(graph, metadata);
  const Shape input = image_extents(graph);
  const ir::Value& output = graph[graph.outputs.front().value];
  const std::string shape = to_string(output.shape);
  if (output.shape.size() != 3 || output.shape[0] != input[0] || !is_real(output.dtype)) {
    fail(ErrorKind::model,
         "its first output is {} {}, not a detector's rows for {} image(s); `foveal run` gives its raw outputs",
         name_of(output.dtype), shape, input[0]);
  }

  std::vector<Family> families = families_that_fit(graph, metadata);
  // Where anchors are fewer than a row's fields, their count may fit by chance.
  const auto has_many_anchors = [&](Family family) {
    return conventions_of(family).anchors_last == (output.shape[2] > output.shape[1]);
  };
  if (given && families.size() == 1 && families.front() != *given && has_many_anchors(families.front())) {
    fail(ErrorKind::model, "its output of {} is that of {}, not {}; leave out --family", shape,
         name_of(families.front()), name_of(*given));
  }
  if (given) families = {*given};
  if (families.size() != 1) {
    fail(ErrorKind::model,
         "its output of {} fits {} family for certain; if it is laid out as yolov5, yolov8 or yolox, say which with "
         "--family",
         shape, families.empty() ? "no" : "no single");
  }

  const Conventions& conventions = conventions_of(families.front());
  const int64_t anchors = output.shape[conventions.anchors_last ? 2 : 1];
  const int64_t row = output.shape[conventions.anchors_last ? 1 : 2];
  Head head{families.front(), anchors, row - conventions.first_class(), pyramid_of(input, anchors)};
  head.on_grid = conventions.on_grid && !takes_exponential(graph);
  if (head.classes < 1 || anchors < 1 || (head.on_grid && head.strides.empty())) {
    fail(ErrorKind::model, "its output of {} is not that of {} on an input of {}; check --family", shape,
         conventions.name, to_string(input));
  }
  return head;
}

}  // namespace foveal::vision
