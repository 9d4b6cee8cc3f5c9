#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/tensor.h"
#include "ir/expr.h"

namespace foveal::ir {

/// A tensor in the graph. Its shape is the model's own (NCHW for images); how it lies in memory is the plan's choice.
struct Value {
  DType dtype = DType::f32;
  Shape shape;
  std::optional<Tensor> constant;
  /// Values keep their ids through the passes. Where a fusion writes a new one in their place, this gives its elements
  /// by loads of the old, so that the step can still be held against the model as it was imported.
  Expr stands_for = {};
  /// Of a Conv's result that only a pointwise Conv reads: one step computes both, and this is never stored.
  bool is_handed_on = false;
};

/// output[i] = body(i). Covers element-wise, layout, padding, gather and resize operators.
struct Map {
  Expr body;
};

/// `arg_max` gives the first of equals, and counts NaN as the largest.
enum class Reducer : uint8_t { sum, max, min, arg_max };

/// output[i] = epilogue(i, the reduction of body(i, j) over all j in `extents`). The axes of j follow those of i.
/// `arg_max` has one extent, a real body, no epilogue, and two outputs: the position (int32) and the maximum.
struct Reduce {
  Reducer reducer = Reducer::sum;
  Shape extents;
  Expr body;
  Expr epilogue = accumulator();
};

/// How a filter slides along one axis.
struct Slide {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  bool operator==(const Slide&) const = default;
};

struct Window {
  Slide y;
  Slide x;
  bool operator==(const Window&) const = default;
};

/// output[n, k, y, x] = epilogue(n, k, y, x, bias[k] + the convolution of a real NCHW input).
/// A matrix product with constant weights is a 1x1 Conv.
struct Conv {
  /// A node of the model, and the filters that have its weights.
  struct Layer {
    int origin = 0;
    int64_t first_filter = 0;
    int64_t filters = 0;
  };

  ValueId input = -1;
  Tensor weights;  ///< float32 [K, C / groups, window.y.size, window.x.size]
  Tensor bias;     ///< float32 [K]
  Window window;
  int64_t groups = 1;
  Expr epilogue = accumulator();
  std::vector<Layer> layers;  ///< set by planning: its own, or several where a pass has merged them
};

/// `average` divides by the taps inside the input, `average_with_padding` by those inside the padded input.
enum class Pooling : uint8_t { max, average, average_with_padding };

/// Pools a real NCHW input. Windows may hang over the padding's far end (ceil mode): the output's shape tells.
struct Pool {
  ValueId input = -1;
  Pooling pooling = Pooling::max;
  Window window;
};

/// For each row of float32 [R, A], the positions of its largest elements, best first: int32 [R, K].
/// Ties go to the lower position, and NaN ranks as infinity.
struct TopK {
  ValueId input = -1;
};

/// A Map that also reduces its rows, as a softmax or a layer normalisation does. Only a pass makes one.
/// `statistic(k)` is the reduction of `statistics[k].term` along `axis`. The body and the later terms may use it.
struct RowMap {
  struct Statistic {
    Reducer reducer = Reducer::sum;  ///< not arg_max
    Expr term;                       ///< real, in the output's loop variables
  };

  int axis = 0;
  std::vector<Statistic> statistics;
  Expr body;
};

/// output[b, m, h, e] = the sum over n of values[b, h, n, e], weighted by the softmax over n of logit(b, h, m, n),
/// whose accumulator is the dot product of queries[b, h, m] and keys[b, h, n]. Only a pass makes one.
struct Attention {
  ValueId queries = -1;  ///< [B, H, M, D]
  ValueId keys = -1;     ///< [B, H, N, D]
  ValueId values = -1;   ///< [B, H, N, E]
  Expr logit = accumulator();
  bool zero_for_nan = false;  ///< whether a softmax that is NaN, as where every key is masked, counts as zeros
};

/// Never runs: the plan has each piece written in its place.
struct Concat {
  std::vector<ValueId> pieces;
  int axis = 0;
};

/// How a frame is fitted into the network's input.
enum class Fit : uint8_t {
  letterbox,             ///< centred, sizes rounded half to even; boxes go back by the whole-pixel padding
  letterbox_fractional,  ///< the same pixels; boxes go back by the exact padding, as in YOLOv5
  top_left,              ///< sizes truncated, as in YOLOX
  stretch,
  crop,  ///< enlarged or reduced until it covers the input, then cut to its centre, with torchvision's rounding
};

/// `linear` is OpenCV's INTER_LINEAR. The others are Pillow's BILINEAR and BICUBIC, as torchvision, timm and
/// transformers use them: they widen as a frame is reduced, so that all its pixels count.
enum class Filter : uint8_t { linear, antialias_linear, antialias_cubic };

/// Resizes the call's frames to bytes, bit for bit as the filter's library does, then stores (byte - mean[c]) /
/// deviation[c]. Outputs: the real tensor [N, 3 or 1, H, W], and float32 [N, 6] with each frame's portable::BackMap.
/// Spare slots repeat the call's last frame, since a blank one may give NaN. Without any frame, all are padding.
struct Resample {
  Fit fit = Fit::letterbox;
  bool bgr = false;  ///< the order of the tensor's channels
  uint8_t padding = 114;
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {1, 1, 1};
  Filter filter = Filter::linear;
  double crop_ratio = 1;  ///< the part of the short side that Fit::crop keeps: 0.875 for 224 out of 256
};

/// The better boxes that a box can fall to.
enum class Rivals : uint8_t { same_class, any_class, none };

/// Greedy non-maximum suppression, by the call's NmsSettings; ties go to the lower anchor, then the lower class.
/// The output is float32 [N, 1 + capacity, 7]: per image a portable::DetectionsHeader, then a portable::DetectionRow
/// for each box found, best first, and zeros. A score or a candidate's box that is not finite is a numeric error.
struct Nms {
  ValueId boxes = -1;      ///< float32 [N, A, 4]: x1, y1, x2, y2 in the network's pixels
  ValueId scores = -1;     ///< float32 [N, A], or [N, A, class_count] to make each class of an anchor a candidate
  ValueId classes = -1;    ///< int32 [N, A]; absent where `scores` has every class
  ValueId back_maps = -1;  ///< Resample's second output
  int64_t class_count = 0;
  Rivals rivals = Rivals::same_class;
  /// For rotated boxes, float32 [N, A, 5] of portable::Gaussian. These are compared in place of `boxes`, and a box
  /// falls to any better one, even one that fell itself.
  ValueId gaussians = -1;
};

/// A mask for each row that an Nms found: its coefficients times the prototypes, zero outside its box, enlarged
/// bilinearly to `height` x `width`, and set where that is above 0. The output is int32 [N, room for the largest
/// masks]: per image the bits of each portable::MaskRegion, one after another. What follows them is not written.
struct Masks {
  ValueId detections = -1;    ///< the Nms's output
  ValueId boxes = -1;         ///< float32 [N, capacity, 4], in the network's pixels
  ValueId coefficients = -1;  ///< float32 [N, capacity, M]
  ValueId prototypes = -1;    ///< float32 [N, rows, columns, M]
  int64_t height = 0;
  int64_t width = 0;
};

using Primitive = std::variant<Map, Reduce, Conv, Pool, Concat, Resample, Nms, Masks, TopK, RowMap, Attention>;

struct Op {
  Primitive primitive;
  std::vector<ValueId> outputs;
  std::vector<int> origins;  ///< the model's nodes that this does the work of: sorted places in Graph::origins

  ValueId output() const { return outputs.front(); }
  template <class T>
  T* as() {
    return std::get_if<T>(&primitive);
  }
  template <class T>
  const T* as() const {
    return std::get_if<T>(&primitive);
  }
};

/// An operator that was lowered: a node of the model file, or a part of one that is a call, a loop or a Caffe layer.
struct Origin {
  enum class Result : uint8_t { ops, constant, its_input };

  std::string name;
  std::string type;
  std::string note;             ///< how it runs, where that is not as the file has it: "in floating point"
  bool keeps_fp32 = false;      ///< whatever the plan's precision
  int node = -1;                ///< its place in the file's own list, or -1 for one that foveal added
  Result result = Result::ops;  ///< what import made of it
};

struct Port {
  std::string name;
  ValueId value = -1;
};

/// Every shape is static, each value is written once, and `ops` is in an order that can run.
struct Graph {
  std::vector<Value> values;
  std::vector<Op> ops;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Origin> origins;

  Value& operator[](ValueId id) { return values[static_cast<size_t>(id)]; }
  const Value& operator[](ValueId id) const { return values[static_cast<size_t>(id)]; }
  /// Invalidates references to values.
  ValueId add_value(DType dtype, Shape shape);
  /// A load of `id` with its own type.
  Expr load(ValueId id, const Index& at) const { return ir::load(id, (*this)[id].dtype, at); }
};

/// Visits the operands that an op, const or not, reads whole and not through an expression.
template <class AnyOp, class Visit>
void for_each_operand(AnyOp& op, const Visit& visit) {
  const auto each = [&](auto&... ids) { (visit(ids), ...); };
  if (auto* conv = op.template as<Conv>()) return each(conv->input);
  if (auto* pool = op.template as<Pool>()) return each(pool->input);
  if (auto* top = op.template as<TopK>()) return each(top->input);
  if (auto* attention = op.template as<Attention>())
    return each(attention->queries, attention->keys, attention->values);
  if (auto* masks = op.template as<Masks>())
    return each(masks->detections, masks->boxes, masks->coefficients, masks->prototypes);
  if (auto* nms = op.template as<Nms>()) {
    for (auto* id : {&nms->boxes, &nms->scores, &nms->classes, &nms->back_maps, &nms->gaussians}) {
      if (*id >= 0) visit(*id);
    }
  } else if (auto* concat = op.template as<Concat>()) {
    for (auto& piece : concat->pieces) visit(piece);
  }
}

template <class AnyOp, class Visit>
void for_each_expression(AnyOp& op, const Visit& visit) {
  const auto each = [&](auto&... expressions) { (visit(expressions), ...); };
  if (auto* map = op.template as<Map>()) return each(map->body);
  if (auto* reduce = op.template as<Reduce>()) return each(reduce->body, reduce->epilogue);
  if (auto* conv = op.template as<Conv>()) return each(conv->epilogue);
  if (auto* attention = op.template as<Attention>()) return each(attention->logit);
  if (auto* rows = op.template as<RowMap>()) {
    visit(rows->body);
    for (auto& statistic : rows->statistics) visit(statistic.term);
  }
}

/// Visits the values that an op reads, some of them several times. It allocates nothing, for sweeps of a whole graph.
template <class Visit>
void for_each_read(const Op& op, const Visit& visit) {
  for_each_operand(op, visit);
  for_each_expression(op, [&](const Expr& expr) {
    for (const Reference& reference : references(expr)) {
      if (reference.fn == Fn::load) visit(reference.number);
    }
  });
}

/// The distinct values that an op reads, as operands or through loads, in a stable order.
std::vector<ValueId> inputs_of(const Op& op);
std::vector<ValueId*> operands_of(Op& op);
std::vector<Expr*> expressions_of(Op& op);
std::string_view name_of(Reducer reducer);
std::string_view name_of(const Primitive& primitive);
/// For messages: the op's first node as "Conv '/model.0/conv/Conv'", or each layer of a merged Conv, or else its
/// primitive.
std::string describe(const Graph& graph, const Op& op);

/// Throws an internal error that names the first broken rule.
void verify(const Graph& graph);
std::string to_string(const Expr& expr);
std::string to_string(const Window& window);
std::string to_string(const Graph& graph);

}  // namespace foveal::ir
