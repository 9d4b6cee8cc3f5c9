#include "backend/cpu/repeated_rows.h"

#include <set>

#include "ir/portable/scalar.h"

namespace foveal::backend::cpu {

/// Numbers the layers of a graph, given its ops in order.
class RepeatedRows::Tracer {
 public:
  explicit Tracer(const ir::Graph& graph) : graph_(graph), layers_(graph.values.size()) {}

  std::optional<size_t> layer_of(ir::ValueId id) const { return layers_[static_cast<size_t>(id)]; }
  void add(ir::ValueId id) { layers_[static_cast<size_t>(id)] = count_++; }

  /// Empty if the op's output is no layer.
  std::vector<Read> reads_of(const ir::Op& op) const {
    std::vector<Read> reads;
    return collect(op, reads) ? reads : std::vector<Read>();
  }

 private:
  bool collect(const ir::Op& op, std::vector<Read>& reads) const {
    const Shape& shape = graph_[op.output()].shape;
    if (const auto* conv = op.as<ir::Conv>()) {
      return collect(conv->input, conv->window.y, reads) && collect(conv->epilogue, shape, reads);
    }
    if (const auto* pool = op.as<ir::Pool>()) return collect(pool->input, pool->window.y, reads);
    if (const auto* map = op.as<ir::Map>()) return collect(map->body, shape, reads);
    const auto* concat = op.as<ir::Concat>();
    return concat != nullptr && concat->axis == 1 &&
           std::ranges::all_of(concat->pieces, [&](ir::ValueId piece) { return collect(piece, {}, reads); });
  }

  bool collect(ir::ValueId source, const ir::Slide& slide, std::vector<Read>& reads) const {
    const std::optional<size_t> layer = layer_of(source);
    if (layer) reads.push_back({*layer, slide});
    return layer.has_value();
  }

  /// The row's number may serve only to load the same row of the same image of a layer.
  bool collect(const ir::Expr& root, const Shape& shape, std::vector<Read>& reads) const {
    const ir::Expr image = ir::index(0, shape[0]);
    const ir::Expr row = ir::index(2, shape[2]);
    std::set<const ir::Node*> varying = {row.get()};
    const auto varies = [&](const ir::Expr& node) { return varying.contains(node.get()); };
    for (const ir::Expr& node : ir::post_order(root)) {
      const std::span<const ir::Expr> args = node->args;
      const auto count = std::ranges::count_if(args, varies);
      const bool loads_its_row =
          node->fn == ir::Fn::load && count == 1 && args.size() == 4 && args[0] == image && args[2] == row;
      if (loads_its_row && collect(static_cast<ir::ValueId>(node->integer), {}, reads)) continue;
      if (count > 0) varying.insert(node.get());
    }
    return !varies(root);
  }

  const ir::Graph& graph_;
  std::vector<std::optional<size_t>> layers_;  ///< by value
  size_t count_ = 0;
};

RepeatedRows::RepeatedRows(const ir::Plan& plan) : outputs_(plan.steps.size()) {
  Tracer tracer(plan.graph);
  int64_t batch = 0;
  for (const ir::Op& op : plan.graph.ops) {
    const Shape& shape = plan.graph[op.output()].shape;
    std::vector<Read> reads;
    if (resample_ == nullptr) {
      resample_ = op.as<ir::Resample>();
      if (resample_ == nullptr) continue;
      batch = shape[0];
      width_ = static_cast<int>(shape[3]);
    } else {
      if (shape.size() == 4 && shape[0] == batch && element_count(shape) > 0) reads = tracer.reads_of(op);
      if (reads.empty()) continue;
    }
    tracer.add(op.output());
    layers_.push_back({shape[2], std::move(reads), std::vector<Bands>(static_cast<size_t>(batch))});
  }
  spare_.reserve(Bands().size() * static_cast<size_t>(batch));

  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const ir::Op& op = plan.op(plan.steps[step]);
    const std::optional<size_t> layer = tracer.layer_of(op.output());
    if (!layer || (op.as<ir::Conv>() == nullptr && op.as<ir::Resample>() == nullptr)) continue;
    if (const Operand output(plan, op.output()); Image::suits(output)) outputs_[step] = {*layer, Image::of(output)};
  }
}

void RepeatedRows::find(std::span<const FrameView> frames) {
  if (resample_ == nullptr) return;
  Layer& input = layers_.front();
  for (size_t n = 0; n < input.bands.size(); ++n) {
    // A call without frames warms up or times the whole network.
    input.bands[n] = {};
    if (!frames.empty()) {
      const portable::FittedFrame frame = ir::fit_slot(frames, n, *resample_, width_, static_cast<int>(input.height));
      input.bands[n] = {Interval{0, frame.top}, Interval{frame.top + frame.fitted_height, input.height}};
    }
    for (Layer& layer : std::span(layers_).subspan(1)) layer.bands[n] = derived_bands(layer, n);
  }
}

RepeatedRows::Bands RepeatedRows::derived_bands(const Layer& layer, size_t n) const {
  Bands bands;
  for (size_t side = 0; side < bands.size(); ++side) {
    Interval rows{0, layer.height};
    for (const auto& [source, slide] : layer.reads) {
      const Interval band = layers_[source].bands[n][side];
      rows.first = std::max(rows.first, ceil_div(band.first + slide.pad_before, slide.stride));
      rows.end = std::min(rows.end, portable::floor_div(band.end + slide.pad_before - slide.span(), slide.stride) + 1);
    }
    if (rows.size() > 0) bands[side] = rows;
  }
  return bands;
}

SparePixels RepeatedRows::spare_in(size_t step) {
  spare_.clear();
  const std::optional<Output>& output = outputs_[step];
  if (!output) return {};
  const Image& image = output->image;
  for (int64_t n = 0; n < image.batch; ++n) {
    for (const Interval rows : layers_[output->layer].bands[static_cast<size_t>(n)]) {
      if (rows.size() > 1) spare_.push_back({image.number_of(n, rows.first + 1, 0), image.number_of(n, rows.end, 0)});
    }
  }
  return {spare_};
}

void RepeatedRows::fill(size_t step, const Workspace& workspace) const {
  const std::optional<Output>& output = outputs_[step];
  const std::span<const Interval> spare = workspace.spare.intervals;
  if (!output || spare.empty()) return;
  const Image& image = output->image;
  const int64_t run = image.pixel_pitch == image.channels ? image.width : 1;  // of pixels without a gap
  workspace.team.run(std::ssize(spare), [&](int64_t task, int /*seat*/) {
    const Interval pixels = spare[static_cast<size_t>(task)];
    const int64_t computed = pixels.first / image.width - 1;
    float* const from = image.data(workspace) + image.at(computed / image.height, computed % image.height, 0);
    for (int64_t y = 1; y <= pixels.size() / image.width; ++y) {
      for (int64_t x = 0; x < image.width; x += run) {
        std::copy_n(from + image.at(0, 0, x), run * image.channels, from + image.at(0, y, x));
      }
    }
  });
}

}  // namespace foveal::backend::cpu
