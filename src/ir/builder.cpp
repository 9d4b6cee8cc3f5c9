#include "ir/builder.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/evaluation_cost.h"
#include "ir/portable/masks.h"

namespace foveal::ir {
namespace {

/// A broadcast of constants that is larger than this and than four times its operands stays an op, which fuses into its
/// readers. The phases of a transposed convolution pad its weights by less than that.
constexpr int64_t kFoldedGrowthLimit = int64_t{1} << 24;

/// Whether all elements have the same bits, as in a mask that masks nothing.
bool is_uniform(const Tensor& tensor) {
  constexpr size_t kGlance = 1024;
  const auto repeats = [&](size_t bytes) {
    return std::equal(tensor.data() + size_of(tensor.dtype()), tensor.data() + bytes, tensor.data());
  };
  if (tensor.size() == 0 || !repeats(std::min(tensor.byte_size(), kGlance))) return false;
  Budget::spend({.work = static_cast<double>(tensor.byte_size()) / 32});
  return repeats(tensor.byte_size());
}

int64_t output_extent(int64_t extent, const Slide& slide, bool ceil_mode) {
  constexpr int64_t kLimit = int64_t{1} << 20;
  if (std::min({slide.size, slide.stride, slide.dilation}) < 1 || std::min(slide.pad_before, slide.pad_after) < 0 ||
      std::max({slide.size, slide.stride, slide.dilation, slide.pad_before, slide.pad_after}) > kLimit) {
    fail(ErrorKind::model, "a window of size {}, stride {}, dilation {} and padding {},{} is out of range", slide.size,
         slide.stride, slide.dilation, slide.pad_before, slide.pad_after);
  }
  const int64_t room = extent + slide.pad_before + slide.pad_after - slide.span();
  if (room < (ceil_mode ? 1 - slide.stride : 0) || extent == 0) {
    fail(ErrorKind::model, "a window that spans {} does not fit an axis of {}", slide.span(), extent);
  }
  if (!ceil_mode) return room / slide.stride + 1;
  const int64_t last = ceil_div(room, slide.stride);
  return last * slide.stride >= extent + slide.pad_before ? last : last + 1;  // no window starts in the far padding
}

Shape windowed_shape(const Value& input, const Window& window, bool ceil_mode) {
  const Shape& shape = input.shape;
  if (shape.size() != 4 || !is_real(input.dtype)) {
    fail(ErrorKind::model, "expected a real NCHW tensor, got {} {}", name_of(input.dtype), foveal::to_string(shape));
  }
  return {shape[0], shape[1], output_extent(shape[2], window.y, ceil_mode),
          output_extent(shape[3], window.x, ceil_mode)};
}

}  // namespace

void Builder::begin_node(Origin origin) {
  origins_ = {static_cast<int>(graph_.origins.size())};
  graph_.origins.push_back(std::move(origin));
}

ValueId Builder::input(std::string name, DType dtype, Shape shape) {
  const ValueId id = graph_.add_value(dtype, std::move(shape));
  graph_.inputs.push_back({std::move(name), id});
  return id;
}

void Builder::output(std::string name, ValueId id) { graph_.outputs.push_back({std::move(name), id}); }

ValueId Builder::constant(Tensor tensor) {
  const ValueId id = graph_.add_value(tensor.dtype(), tensor.shape());
  graph_[id].constant = std::move(tensor);
  return id;
}

Expr Builder::load(ValueId id, const Index& at) const {
  const Value& value = graph_[id];
  ensure(at.size() == value.shape.size(), "an index has the rank of its tensor");
  if (value.constant) {
    if (const auto flat = is_uniform(*value.constant) ? 0 : as_integer(dot(at, dense_strides(value.shape)))) {
      if (*flat >= 0 && *flat < value.constant->size()) {
        return is_real(value.dtype) ? real(value.constant->real_at(*flat)) : integer(value.constant->integer_at(*flat));
      }
    }
  }
  if (element_count(value.shape) == 0) return is_real(value.dtype) ? real(0) : integer(0);
  return graph_.load(id, at);
}

Expr Builder::broadcast(ValueId id, const Index& at) const {
  const Shape& shape = graph_[id].shape;
  ensure(shape.size() <= at.size(), "a value broadcasts to at least its own rank");
  Index own(at.end() - static_cast<ptrdiff_t>(shape.size()), at.end());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) own[axis] = integer(0);
  }
  return load(id, own);
}

ValueId Builder::map(DType dtype, Shape shape, const Body& body) {
  Expr expr = body(indices(shape));
  ensure(is_real(dtype) == (expr->kind == Kind::real), "a Map's body is of its output's kind");
  return append(Map{std::move(expr)}, dtype, std::move(shape));
}

ValueId Builder::reduce(Reducer reducer, DType dtype, Shape shape, Shape extents, const ReduceBody& body,
                        const Epilogue& epilogue) {
  element_count(extents);  // refuses extents that are too large
  const Index at = indices(shape);
  const Expr term = body(at, indices(extents, static_cast<int>(shape.size())));
  const Expr result = accumulator(term->kind);
  return append(Reduce{reducer, std::move(extents), term, epilogue ? epilogue(result, at) : result}, dtype,
                std::move(shape));
}

std::pair<ValueId, ValueId> Builder::arg_max(const Shape& shape, int64_t extent, const ReduceBody& body) {
  if (extent < 1 || extent > INT32_MAX) fail(ErrorKind::model, "cannot find the largest of {} elements", extent);
  const Expr term = body(indices(shape), indices({extent}, static_cast<int>(shape.size())));
  const ValueId position = graph_.add_value(DType::i32, shape);
  const ValueId maximum = graph_.add_value(DType::f32, shape);
  append({Reduce{Reducer::arg_max, {extent}, term}, {position, maximum}});
  return {position, maximum};
}

ValueId Builder::conv(ValueId input, Tensor weights, std::optional<Tensor> bias, const Window& window, int64_t groups) {
  Shape result = windowed_shape(graph_[input], window, false);
  const Shape& filter = weights.shape();
  if (filter.size() != 4 || groups < 1 || weights.size() == 0 || result[1] % groups != 0 || filter[0] % groups != 0 ||
      filter[1] != result[1] / groups || filter[2] != window.y.size || filter[3] != window.x.size) {
    fail(ErrorKind::model, "weights of shape {} in {} group(s) do not fit an input of shape {}",
         foveal::to_string(filter), groups, foveal::to_string(shape(input)));
  }
  result[1] = filter[0];
  Budget::spend({.bytes = bias ? 0 : 4 * static_cast<double>(filter[0])});
  if (!bias) bias = Tensor(DType::f32, {filter[0]});
  if (bias->size() != filter[0]) fail(ErrorKind::model, "{} biases do not fit {} filters", bias->size(), filter[0]);
  ensure(weights.dtype() == DType::f32 && bias->dtype() == DType::f32, "weights are float32");
  return append(Conv{input, weights, bias->reshaped({filter[0]}), window, groups}, DType::f32, std::move(result));
}

ValueId Builder::pool(ValueId input, Pooling pooling, const Window& window, bool ceil_mode) {
  return append(Pool{input, pooling, window}, dtype(input), windowed_shape(graph_[input], window, ceil_mode));
}

ValueId Builder::top_k(ValueId rows, int64_t count) {
  const Shape matrix = shape(rows);
  ensure(matrix.size() == 2 && dtype(rows) == DType::f32, "TopK reads a float32 matrix");
  if (count < 0 || count > matrix[1] || matrix[1] > INT32_MAX / 2) {
    fail(ErrorKind::model, "cannot take the largest {} of {} elements", count, matrix[1]);
  }
  return append(TopK{rows}, DType::i32, {matrix[0], count});
}

ValueId Builder::concat(const std::vector<ValueId>& pieces, int axis) {
  if (pieces.empty()) fail(ErrorKind::model, "there is nothing to concatenate");
  Shape result = shape(pieces[0]);
  const auto along = static_cast<size_t>(axis);
  if (along >= result.size()) fail(ErrorKind::model, "the shape {} has no axis {}", foveal::to_string(result), axis);
  result[along] = 0;
  Budget::spend({.bytes = 1024 * static_cast<double>(pieces.size())});  // each will be a copy
  std::vector<ValueId> filled;
  for (const ValueId piece : pieces) {
    Shape own = shape(piece);
    const int64_t extent = along < own.size() ? std::exchange(own[along], result[along]) : 0;
    if (own != result || dtype(piece) != dtype(pieces[0])) {
      fail(ErrorKind::model, "{} {} and {} {} cannot be concatenated along axis {}", name_of(dtype(pieces[0])),
           foveal::to_string(shape(pieces[0])), name_of(dtype(piece)), foveal::to_string(shape(piece)), axis);
    }
    result[along] += extent;
    if (extent > 0) filled.push_back(piece);
  }
  if (filled.size() == 1) return filled[0];
  return append(Concat{std::move(filled), axis}, dtype(pieces[0]), std::move(result));
}

ValueId Builder::reshape(ValueId id, Shape shape) {
  const Shape source = graph_[id].shape;
  if (element_count(shape) != element_count(source)) {
    fail(ErrorKind::model, "cannot reshape {} to {}", foveal::to_string(source), foveal::to_string(shape));
  }
  if (shape == source) return id;
  if (const auto tensor = constant_of(id)) return constant(tensor->reshaped(std::move(shape)));
  const Strides strides = dense_strides(shape);
  return map(dtype(id), std::move(shape),
             [&](const Index& at) { return load(id, unflatten(dot(at, strides), source)); });
}

ValueId Builder::transpose(ValueId id, const std::vector<int>& order) {
  const Shape source = shape(id);
  std::vector<bool> taken(source.size());
  Shape result;
  for (const int axis : order) {
    const auto from = static_cast<size_t>(axis);
    if (from >= source.size() || taken[from]) break;
    taken[from] = true;
    result.push_back(source[from]);
  }
  if (result.size() != source.size() || order.size() != source.size()) {
    fail(ErrorKind::model, "the order of axes is no permutation of the {} that the tensor has", source.size());
  }
  return map(dtype(id), result, [&](const Index& at) {
    Index from(at.size());
    for (size_t axis = 0; axis < at.size(); ++axis) from[static_cast<size_t>(order[axis])] = at[axis];
    return load(id, from);
  });
}

ValueId Builder::slice(ValueId id, int axis, int64_t start, int64_t count, int64_t step) {
  Shape result = shape(id);
  const auto along = static_cast<size_t>(axis);
  if (along >= result.size()) fail(ErrorKind::model, "the shape {} has no axis {}", foveal::to_string(result), axis);
  const int64_t extent = std::exchange(result[along], count);
  if (count > 0 && !(index(axis, count) * step + start)->range.within(0, extent - 1)) {
    fail(ErrorKind::model, "{} elements from {}, {} apart, leave an axis of {}", count, start, step, extent);
  }
  if (count == extent && step == 1) return id;
  return map(dtype(id), result, [&](Index at) {
    at[along] = at[along] * step + start;
    return load(id, at);
  });
}

std::optional<int> channel_axis(const Shape& shape) {
  if (shape.size() != 4) return std::nullopt;
  for (const int axis : {1, 3}) {
    const int64_t extent = shape[static_cast<size_t>(axis)];
    if (extent == 3 || extent == 1) return axis;
  }
  return std::nullopt;
}

Shape image_extents(const Shape& shape) {
  if (!channel_axis(shape) || element_count(shape) == 0) {
    fail(ErrorKind::model, "expected an image input of shape Nx3xHxW or Nx1xHxW, or with the channels last, got {}",
         foveal::to_string(shape));
  }
  return channel_axis(shape) == 1 ? shape : Shape{shape[0], shape[3], shape[1], shape[2]};
}

ValueId Builder::feed_from_frames(ValueId input, const Resample& resample) {
  const Shape image = image_extents(shape(input));
  const bool channels_last = channel_axis(shape(input)) == 3;
  ensure(std::erase_if(graph_.inputs, [&](const Port& port) { return port.value == input; }) == 1,
         "frames feed an input of the graph");
  const ValueId back_maps = graph_.add_value(DType::f32, {image[0], portable::kBackMapFloats});
  // The pixels are not rounded to FP16 on their way into an FP16 file.
  if (is_real(dtype(input))) graph_[input].dtype = DType::f32;
  const ValueId pixels = is_real(dtype(input)) && !channels_last ? input : graph_.add_value(DType::f32, image);
  if (pixels != input) {
    const Index at = indices(shape(input));
    const Expr level = load(pixels, channels_last ? Index{at[0], at[3], at[1], at[2]} : at);
    graph_.ops.insert(graph_.ops.begin(),
                      {Map{is_real(dtype(input)) ? level : apply(Fn::to_integer, {level})}, {input}});
  }
  graph_.ops.insert(graph_.ops.begin(), {resample, {pixels, back_maps}});
  return back_maps;
}

ValueId Builder::nms(const Nms& nms, int64_t capacity) {
  return append(nms, DType::f32, {shape(nms.scores).at(0), 1 + capacity, portable::kDetectionFloats});
}

ValueId Builder::masks(const Masks& masks) {
  const Shape boxes = shape(masks.boxes);
  const int64_t words = boxes.at(1) * masks.height * ceil_div(masks.width, portable::kMaskWordBits);
  return append(masks, DType::i32, {boxes.at(0), words});
}

ValueId Builder::append(Primitive primitive, DType dtype, Shape shape) {
  const ValueId id = graph_.add_value(dtype, std::move(shape));
  append({std::move(primitive), {id}});
  return id;
}

void Builder::append(Op op) {
  const int64_t size = element_count(graph_[op.output()].shape);
  if (size == 0) {
    for (const ValueId id : op.outputs) graph_[id].constant = Tensor(dtype(id), shape(id));
    return;
  }
  int64_t operand_size = 0;
  bool folds = op.as<Nms>() == nullptr;
  for (const ValueId id : inputs_of(op)) {
    folds = folds && graph_[id].constant;
    operand_size += element_count(graph_[id].shape);
  }
  if (!folds || size > std::max(4 * operand_size, kFoldedGrowthLimit) ||
      !Budget::try_to_spend(evaluation_cost(graph_, op))) {
    op.origins = origins_;
    graph_.ops.push_back(std::move(op));
    return;
  }
  const std::vector<Tensor> results =
      evaluate(graph_, op, [&](ValueId id) -> const Tensor& { return *graph_[id].constant; });
  for (size_t i = 0; i < results.size(); ++i) graph_[op.outputs[i]].constant = results[i];
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& extent = result[result.size() - shorter.size() + axis];
    if (extent == 1) {
      extent = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != extent) {
      fail(ErrorKind::model, "the shapes {} and {} do not broadcast", foveal::to_string(a), foveal::to_string(b));
    }
  }
  return result;
}

}  // namespace foveal::ir
