#include "ir/evaluate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ir/evaluate_detections.h"
#include "ir/evaluate_frames.h"
#include "ir/evaluate_rows.h"
#include "ir/intern.h"
#include "ir/positions.h"

namespace foveal::ir {
namespace {

/// Folding a transpose of large weights would take seconds in the interpreter.
bool copy_view(const Map& map, const Operands& operand, Tensor& output) {
  if (map.body->fn != Fn::load || output.shape().empty()) return false;
  const Tensor& source = operand(static_cast<ValueId>(map.body->integer));
  const Expr address = dot(map.body->args, dense_strides(source.shape()));
  const auto affine = as_affine(address, output.shape().size());
  if (!affine || source.dtype() != DType::f32 || output.dtype() != DType::f32 ||
      !address->range.within(0, source.size() - 1)) {
    return false;
  }
  const Shape rows(output.shape().begin(), output.shape().end() - 1);
  const int64_t length = output.shape().back();
  Position position(rows.size());
  for_each_position(rows, position, 0, [&](int64_t row) {
    const float* from = source.as<float>().data() + affine->offset;
    for (size_t axis = 0; axis < rows.size(); ++axis) from += position[axis] * affine->strides[axis];
    float* to = output.as<float>().data() + row * length;
    for (int64_t i = 0; i < length; ++i) to[i] = from[i * affine->strides.back()];
  });
  return true;
}

/// The input positions under a window at `output`, with their tap numbers.
struct Taps {
  int64_t first;
  int64_t end;
  int64_t origin;
  int64_t dilation;

  Taps(const Slide& slide, int64_t output, int64_t low, int64_t high)
      : origin(output * slide.stride - slide.pad_before), dilation(slide.dilation) {
    first = origin >= low ? 0 : ceil_div(low - origin, dilation);
    end = std::max(first, std::min(slide.size, ceil_div(std::max<int64_t>(high - origin, 0), dilation)));
  }
  int64_t at(int64_t tap) const { return origin + tap * dilation; }
  int64_t count() const { return end - first; }
};

class Evaluator {
 public:
  Evaluator(const Operands& operand, const CallData& call, std::vector<Tensor>& outputs)
      : operand_(operand), call_(call), outputs_(outputs), output_(outputs[0]) {}

  void operator()(const Map& map) {
    if (copy_view(map, operand_, output_)) return;
    Interpreter body(map.body, operand_);
    Position at(output_.shape().size());
    for_each_position(output_.shape(), at, 0, [&](int64_t flat) { store(output_, flat, body(at)); });
  }

  void operator()(const Reduce& reduce) {
    Interpreter body(reduce.body, operand_);
    Interpreter epilogue(reduce.epilogue, operand_);
    const size_t rank = output_.shape().size();
    const bool smallest = reduce.reducer == Reducer::min;
    const Fn extreme = smallest ? Fn::min : Fn::max;
    Position at(rank + reduce.extents.size());
    for_each_position(output_.shape(), at, 0, [&](int64_t flat) {
      double sum = 0;
      int64_t integer_sum = 0;
      int64_t position = 0;
      Scalar best = smallest ? Scalar{INFINITY, INT64_MAX} : Scalar{-INFINITY, INT64_MIN};
      for_each_position(reduce.extents, at, rank, [&](int64_t step) {
        const Scalar term = body(at);
        sum += term.real;
        integer_sum = wrapping_add(integer_sum, term.integer);
        if (portable::beats(term.real, best.real)) position = step;
        best = {compute(extreme, best.real, term.real), compute(extreme, best.integer, term.integer)};
      });
      if (reduce.reducer == Reducer::arg_max) {
        output_.set_integer(flat, position);
        outputs_[1].set_real(flat, best.real);
      } else {
        const Scalar result = reduce.reducer == Reducer::sum ? Scalar{static_cast<float>(sum), integer_sum} : best;
        store(output_, flat, epilogue(at, result));
      }
    });
  }

  void operator()(const Conv& conv) {
    const Shape& shape = operand_(conv.input).shape();
    const std::vector<float> input = widened(operand_(conv.input));
    const int64_t depth = conv.weights.shape()[1];
    const int64_t filters_per_group = output_.shape()[1] / conv.groups;
    const int64_t area = conv.window.y.size * conv.window.x.size;
    Interpreter epilogue(conv.epilogue, operand_);
    Position at(4);
    for_each_position(output_.shape(), at, 0, [&](int64_t flat) {
      const Taps rows(conv.window.y, at[2], 0, shape[2]);
      const Taps columns(conv.window.x, at[3], 0, shape[3]);
      const float* image = input.data() + (at[0] * shape[1] + at[1] / filters_per_group * depth) * shape[2] * shape[3];
      const float* filter = conv.weights.as<float>().data() + at[1] * depth * area;
      double sum = conv.bias.real_at(at[1]);
      for (int64_t y = rows.first; y < rows.end; ++y) {
        for (int64_t x = columns.first; x < columns.end; ++x) {
          const float* pixel = image + rows.at(y) * shape[3] + columns.at(x);
          const float* tap = filter + y * conv.window.x.size + x;
          for (int64_t c = 0; c < depth; ++c) sum += double{pixel[c * shape[2] * shape[3]]} * tap[c * area];
        }
      }
      store(output_, flat, epilogue(at, {.real = static_cast<float>(sum)}));
    });
  }

  void operator()(const Pool& pool) {
    const Tensor& input = operand_(pool.input);
    const Shape& shape = input.shape();
    const Slide& down = pool.window.y;
    const Slide& across = pool.window.x;
    Position at(4);
    for_each_position(output_.shape(), at, 0, [&](int64_t flat) {
      const Taps rows(down, at[2], 0, shape[2]);
      const Taps columns(across, at[3], 0, shape[3]);
      double sum = 0;
      float best = -INFINITY;
      for (int64_t y = rows.first; y < rows.end; ++y) {
        for (int64_t x = columns.first; x < columns.end; ++x) {
          const float value =
              input.real_at(((at[0] * shape[1] + at[1]) * shape[2] + rows.at(y)) * shape[3] + columns.at(x));
          sum += value;
          best = portable::maximum(best, value);
        }
      }
      const int64_t taps = pool.pooling == Pooling::average
                               ? rows.count() * columns.count()
                               : Taps(down, at[2], -down.pad_before, shape[2] + down.pad_after).count() *
                                     Taps(across, at[3], -across.pad_before, shape[3] + across.pad_after).count();
      output_.set_real(flat, pool.pooling == Pooling::max ? best : static_cast<float>(sum / static_cast<double>(taps)));
    });
  }

  void operator()(const Concat& concat) {
    const Shape& shape = output_.shape();
    const auto rows = static_cast<size_t>(element_count({shape.begin(), shape.begin() + concat.axis}));
    std::byte* to = output_.data();
    for (size_t row = 0; row < rows; ++row) {
      for (const ValueId piece : concat.pieces) {
        const size_t bytes = operand_(piece).byte_size() / rows;
        to = std::copy_n(operand_(piece).data() + row * bytes, bytes, to);
      }
    }
  }

  void operator()(const TopK& top) { evaluate_top_k(operand_(top.input), output_); }
  void operator()(const RowMap& rows) { evaluate_row_map(rows, operand_, output_); }
  void operator()(const Attention& attention) { evaluate_attention(attention, operand_, output_); }
  void operator()(const Resample& resample) { evaluate_resample(resample, call_, output_, outputs_[1]); }
  void operator()(const Nms& nms) { evaluate_nms(nms, operand_, call_.nms, output_); }
  void operator()(const Masks& masks) { evaluate_masks(masks, operand_, output_); }

 private:
  static std::vector<float> widened(const Tensor& tensor) {
    std::vector<float> values;
    for (int64_t i = 0; i < tensor.size(); ++i) values.push_back(tensor.real_at(i));
    return values;
  }

  const Operands& operand_;
  const CallData& call_;
  std::vector<Tensor>& outputs_;
  Tensor& output_;
};

}  // namespace

std::vector<Tensor> evaluate(const Graph& graph, const Op& op, const Operands& operand, const CallData& call) {
  std::vector<Tensor> outputs;
  for (const ValueId id : op.outputs) outputs.emplace_back(graph[id].dtype, graph[id].shape);
  std::visit(Evaluator(operand, call, outputs), op.primitive);
  return outputs;
}

std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs, const CallData& call) {
  ensure(inputs.size() == graph.inputs.size(), "a graph gets all its inputs");
  std::map<ValueId, Tensor> known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = graph.inputs[i].value;
    ensure(inputs[i].dtype() == graph[id].dtype && inputs[i].shape() == graph[id].shape, "an input fits its port");
    known[id] = inputs[i];
  }
  const Operands operand = [&](ValueId id) -> const Tensor& {
    const auto& constant = graph[id].constant;
    return constant ? *constant : known.at(id);
  };
  for (const Op& op : graph.ops) {
    const std::vector<Tensor> results = evaluate(graph, op, operand, call);
    for (size_t i = 0; i < results.size(); ++i) known[op.outputs[i]] = results[i];
  }
  std::vector<Tensor> outputs;
  for (const Port& port : graph.outputs) outputs.push_back(operand(port.value));
  return outputs;
}

}  // namespace foveal::ir
